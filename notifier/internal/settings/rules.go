package settings

import "github.com/redial-notifier/redial/notifier/wire"

// Rule is what becomes of a host's notifications, once its moves have been followed to their end.
type Rule struct {
	Scheme, Host string // that take the place of the URL's own; empty if the host has not moved
	Retired      bool   // the host at that end gets no request
}

// Origin is where the host has moved to, or "" if it has not.
func (r Rule) Origin() string {
	if r.Host == "" {
		return ""
	}
	return r.Scheme + "://" + r.Host
}

// Route is where a notification really goes.
type Route struct {
	wire.Target
	MovedURL string // with its credentials masked; empty if that is the notification's own URL
	Retired  bool
}

// Route applies the standing rules to a notification's target. The notification itself never changes, so a rule can be taken back.
func (s *Settings) Route(target wire.Target) Route {
	rule := s.Rules[target.Host]
	route := Route{Target: target, Retired: rule.Retired}
	if rule.Host != "" {
		credentials := ""
		if target.User != nil {
			credentials = wire.Mask + "@"
		}
		route.Scheme, route.Host = rule.Scheme, rule.Host
		route.MovedURL = rule.Scheme + "://" + credentials + rule.Host + target.RequestURI
	}
	return route
}
