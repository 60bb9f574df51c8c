package notifier

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// settings checks the options, and returns them in the form that the engine's parts use.
func (o Options) settings() (_ *settings.Settings, err error) {
	if err := o.checkBounds(); err != nil {
		return nil, err
	}
	s := &settings.Settings{Namespace: o.Namespace, Version: o.Version, Grace: o.Grace, EachHost: settings.HostLimits(o.EachHost),
		Retention: o.Retention, MaxBodyBytes: o.MaxBodyBytes, MaxPending: o.MaxPending, Producers: o.Producers, Alerts: settings.Alerts(o.Alerts)}
	if err := o.addProfiles(s); err != nil {
		return nil, err
	}
	if err := o.addHosts(s); err != nil {
		return nil, err
	}
	if err := o.checkAlerts(s); err != nil {
		return nil, err
	}
	compared, err := json.Marshal(struct {
		Profiles map[string]Profile
		EachHost HostLimits
		Hosts    map[string]settings.HostLimits
	}{o.Profiles, o.EachHost, s.Hosts})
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
	s.Profiles = map[string]*settings.Profile{}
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
		waits = append(waits, profile.Ladder...)
	}
	s.Tiers = waits.Tiers()
	return nil
}

func (o Options) addHosts(s *settings.Settings) error {
	s.Hosts = map[string]settings.HostLimits{}
	for written, limits := range o.Hosts {
		host, err := wire.ParseHost(written)
		_, repeated := s.Hosts[host]
		switch {
		case err != nil:
			return fmt.Errorf("hosts.%q: %w", written, err)
		case repeated:
			return fmt.Errorf("hosts.%q: is given twice", host)
		case limits.Concurrency < 0:
			return fmt.Errorf("hosts.%q.concurrency: must not be negative", written)
		case !validRate(limits.Rate):
			return fmt.Errorf("hosts.%q.rate: %s", written, rateBounds)
		}
		s.Hosts[host] = settings.HostLimits(limits)
	}
	return nil
}

func (o Options) checkAlerts(s *settings.Settings) error {
	if o.Alerts.URL == "" {
		return nil
	}
	if _, _, err := s.AdmitTarget(o.Alerts.Profile, o.Alerts.URL); err != nil {
		return fmt.Errorf("alerts: %w", err)
	}
	if o.Profiles[cmp.Or(o.Alerts.Profile, wire.DefaultProfile)].MerchantSecrets != nil {
		return errors.New("alerts.profile: has a secrets_dir, but an alert has no merchant to choose a key by")
	}
	return nil
}
