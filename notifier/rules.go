package notifier

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
)

// HostRule is a standing rule for a host. It applies to new, waiting and replayed notifications.
type HostRule struct {
	MoveTo  string // an origin, such as https://new.example; the path, the query and the credentials stay
	Retired bool   // its notifications are exhausted with no request
}

// check returns the rule by itself, without those of the host that it moves to. Its errors start with the config key.
func (r HostRule) check() (settings.Rule, error) {
	if r.MoveTo == "" {
		return settings.Rule{Retired: r.Retired}, nil
	}
	to, err := input.ParseOrigin(r.MoveTo)
	switch refusal, isRefused := errors.AsType[*wire.InvalidError](err); {
	case isRefused:
		err = errors.New("move_to: " + refusal.Reason)
	case to.User != nil:
		err = errors.New("move_to: cannot have credentials, as each notification keeps its own")
	case r.Retired:
		err = errors.New("move_to: cannot be given together with retired")
	}
	return settings.Rule{Scheme: to.Scheme, Host: to.Host}, err
}

// followRules returns each host's rule, with its moves followed to their end.
func (o Options) followRules() (map[string]settings.Rule, error) {
	own, err := byCanonicalHost(o.Rules, HostRule.check)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(own, func(_ string, rule settings.Rule) bool { return rule == settings.Rule{} })
	followed, upgrades := map[string]settings.Rule{}, o.upgrades(own)
	for _, host := range slices.Sorted(maps.Keys(own)) {
		followed[host], err = followMoves(own, upgrades, host)
		if err != nil {
			return nil, err
		}
	}
	return followed, nil
}

// upgrades are the hosts that move from http to https on themselves. That is no loop, if the config spells it out.
func (o Options) upgrades(own map[string]settings.Rule) map[string]bool {
	upgrades := map[string]bool{}
	for written := range o.Rules {
		from, err := input.ParseOrigin(written)
		if err == nil && from.Scheme == "http" && own[from.Host] == (settings.Rule{Scheme: "https", Host: from.Host}) {
			upgrades[from.Host] = true
		}
	}
	return upgrades
}

// followMoves returns where a host's notifications end up, through any further moves.
func followMoves(own map[string]settings.Rule, upgrades map[string]bool, host string) (end settings.Rule, _ error) {
	path := []string{host}
	for at := host; ; at = end.Host {
		switch next := own[at]; {
		case upgrades[at]:
			return next, nil
		case next.Host == "":
			end.Retired = next.Retired
			return end, nil
		case next.Host == at:
			return end, fmt.Errorf(`hosts.%q.move_to: is the same host, which makes a loop; to move it to https, write it as hosts."http://%[1]s"`, at)
		case slices.Contains(path, next.Host):
			return end, fmt.Errorf("hosts.%q.move_to: the moves make a loop: %s", host, strings.Join(append(path, next.Host), " to "))
		default:
			end, path = next, append(path, next.Host)
		}
	}
}
