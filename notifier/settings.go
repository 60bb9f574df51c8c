package notifier

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// settings checks the options, and returns them in the form that the engine's parts use.
func (o Options) settings() (_ *settings.Settings, err error) {
	o.Results, o.CatchUp = cmp.Or(o.Results, defaultResults), cmp.Or(o.CatchUp, defaultCatchUp)
	o.Archive, o.AuditRetention = cmp.Or(o.Archive, defaultArchive), cmp.Or(o.AuditRetention, defaultAuditRetention)
	if err := o.checkBounds(); err != nil {
		return nil, err
	}
	s := &settings.Settings{Namespace: o.Namespace, Version: o.Version, Grace: o.Grace, EachHost: settings.HostLimits(o.EachHost),
		Retention: o.Retention, MaxBodyBytes: o.MaxBodyBytes, MaxPending: o.MaxPending, Producers: o.Producers, Alerts: settings.Alerts(o.Alerts),
		Results: settings.Results(o.Results), Archive: settings.Archive(o.Archive), HideReplies: o.HideReplies, AuditRetention: o.AuditRetention,
		CatchUp: settings.CatchUp{FailingAfter: o.CatchUp.FailingAfter, ProbeInterval: o.CatchUp.ProbeInterval, Rate: o.CatchUp.Rate}}
	if err := o.addProfiles(s); err != nil {
		return nil, err
	}
	if o.EncryptionKeys != "" {
		s.EncryptionKeys, err = seal.ParseKeys(o.EncryptionKeys)
		if err != nil {
			return nil, fmt.Errorf("encryption.key_file: %w", err)
		}
	}
	s.PortalURL, err = parsePortalURL(o.PortalURL)
	if err != nil {
		return nil, err
	}
	s.Hosts, err = byCanonicalHost(o.Hosts, HostLimits.check)
	if err != nil {
		return nil, err
	}
	s.Rules, err = o.followRules()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(o.checkOwnWebhook(s, "alerts", o.Alerts.URL, o.Alerts.Profile), o.checkOwnWebhook(s, "results", o.Results.URL, o.Results.Profile)); err != nil {
		return nil, err
	}
	// The first release lacks the fields that are tagged, so they are left out while they are unused.
	compared, err := json.Marshal(struct {
		Profiles map[string]Profile
		EachHost HostLimits
		Hosts    map[string]settings.HostLimits
		Rules    map[string]settings.Rule `json:",omitempty"`
		ToQueue  bool                     `json:",omitzero"`
		ToURL    bool                     `json:",omitzero"` // the URL itself may hold a secret
	}{o.Profiles, o.EachHost, s.Hosts, s.Rules, o.Results.Queue, o.Results.URL != ""})
	s.Fingerprint = fmt.Sprintf("%.4x", sha256.Sum256(compared))
	s.KeysFingerprint = o.keysFingerprint()
	return s, err
}

// keysFingerprint is too short to tell anything of a key. It is the same however a key's file is spaced or commented.
func (o Options) keysFingerprint() string {
	var keys []string
	add := func(profile, merchant, file string) {
		for line := range strings.Lines(file) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				keys = append(keys, fmt.Sprintf("%q %q %q", profile, merchant, line))
			}
		}
	}
	for name, profile := range o.Profiles {
		add(name, "", profile.Secret)
		for merchant, file := range profile.MerchantSecrets {
			add(name, merchant, file)
		}
	}
	slices.Sort(keys)
	return fmt.Sprintf("%.3x", sha256.Sum256([]byte(strings.Join(keys, "\n"))))
}

func (o Options) addProfiles(s *settings.Settings) error {
	if _, found := o.Profiles[wire.DefaultProfile]; !found {
		return errors.New("profiles.default: is missing")
	}
	s.Profiles, s.CatchUp.Profiles = map[string]*settings.Profile{}, map[string]bool{}
	var waits tiers.Ladder
	for _, name := range slices.Sorted(maps.Keys(o.Profiles)) {
		if !plainName.MatchString(name) {
			return fmt.Errorf("profiles.%q: a profile's name must be 1 to 64 of A-Z a-z 0-9 _ -", name)
		}
		profile, warnings, err := o.Profiles[name].prepare(o)
		if err != nil {
			return fmt.Errorf("profiles.%s.%w", name, err)
		}
		for _, warning := range warnings {
			s.Warnings = append(s.Warnings, "profiles."+name+"."+warning)
		}
		s.Profiles[name] = profile
		if o.Profiles[name].CatchUp {
			s.CatchUp.Profiles[name] = true
		}
		waits = append(waits, profile.Ladder...)
	}
	s.Tiers = waits.Tiers()
	return nil
}

// byCanonicalHost checks a table whose keys are hosts as people write them. The errors of check start with a key within a host.
func byCanonicalHost[Written HostLimits | HostRule, Checked settings.HostLimits | settings.Rule](
	table map[string]Written, check func(Written) (Checked, error)) (map[string]Checked, error) {
	checked := map[string]Checked{}
	for written, value := range table {
		host, err := wire.ParseHost(written)
		if err != nil {
			return nil, fmt.Errorf("hosts.%q: %w", written, err)
		}
		if _, repeated := checked[host]; repeated {
			return nil, fmt.Errorf("hosts.%q: is given twice", host)
		}
		checked[host], err = check(value)
		if err != nil {
			return nil, fmt.Errorf("hosts.%q.%w", written, err)
		}
	}
	return checked, nil
}

func (l HostLimits) check() (_ settings.HostLimits, err error) {
	switch {
	case l.Concurrency < 0:
		err = errors.New("concurrency: must not be negative")
	case !validRate(l.Rate):
		err = errors.New("rate: " + rateBounds)
	}
	return settings.HostLimits(l), err
}

// checkOwnWebhook checks the keys url and profile of a table that has Redial send notifications of its own.
func (o Options) checkOwnWebhook(s *settings.Settings, table, notifyURL, profile string) error {
	if notifyURL == "" {
		return nil
	}
	_, target, err := s.AdmitTarget(profile, notifyURL)
	if refusal, is := errors.AsType[*wire.InvalidError](err); is {
		return fmt.Errorf("%s.%s: %s", table, strings.TrimPrefix(refusal.Field, "notify_"), refusal.Reason)
	}
	if s.Route(target).Retired {
		return fmt.Errorf("%s.url: its host is retired", table)
	}
	switch signing := o.Profiles[cmp.Or(profile, wire.DefaultProfile)]; {
	case signing.MerchantSecrets != nil:
		return fmt.Errorf("%s.profile: has a secrets_dir, but %[1]s have no merchant to choose a key by", table)
	case signing.MerchantKeys:
		return fmt.Errorf("%s.profile: has merchant_keys, but %[1]s have no merchant to choose a key by", table)
	}
	return err
}

// parsePortalURL refuses a path, because the portal's pages link to each other from the root.
func parsePortalURL(written string) (string, error) {
	origin := strings.TrimSuffix(strings.TrimSpace(written), "/")
	if origin == "" {
		return "", nil
	}
	parsed, err := url.Parse(origin)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || !strings.EqualFold(origin, parsed.Scheme+"://"+parsed.Host) {
		return "", errors.New(`portal.url: must be a scheme and a host with no path, as in "https://callbacks.example"`)
	}
	return parsed.String(), nil
}
