package notifier

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	to, err := wire.ParseOrigin(r.MoveTo)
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

func (o Options) addRules(s *settings.Settings) error {
	own, err := byCanonicalHost(o.Rules, HostRule.check)
	if err != nil {
		return err
	}
	maps.DeleteFunc(own, func(_ string, rule settings.Rule) bool { return rule == settings.Rule{} })
	s.Rules = map[string]settings.Rule{}
	for _, host := range slices.Sorted(maps.Keys(own)) {
		s.Rules[host], err = followMoves(own, host)
		if err != nil {
			return err
		}
	}
	return nil
}

// followMoves returns where a host's notifications end up, through any further moves.
func followMoves(own map[string]settings.Rule, host string) (end settings.Rule, _ error) {
	path := []string{host}
	for next := own[host]; ; next = own[next.Host] {
		if next.Host == "" {
			end.Retired = next.Retired
			return end, nil
		}
		isLoop := slices.Contains(path, next.Host)
		end, path = next, append(path, next.Host)
		if isLoop {
			return end, fmt.Errorf("hosts.%q.move_to: the moves make a loop: %s", host, strings.Join(path, " to "))
		}
	}
}
