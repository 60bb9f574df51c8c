package desk

import (
	"errors"
	"maps"
	"strings"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
)

// checkRetarget refuses a new target that is wrong for any notification.
func checkRetarget(to wire.Retarget) error {
	if to.NotifyURL != "" && to.Origin != "" {
		return &wire.InvalidError{Field: "origin", Reason: "cannot be given together with notify_url"}
	}
	if to == (wire.Retarget{}) {
		return nil
	}
	target, err := wire.ParseTarget(to.NotifyURL + to.Origin)
	if invalid, ok := errors.AsType[*wire.InvalidError](err); ok && to.Origin != "" {
		invalid.Field = "origin"
	} else if to.Origin != "" && (target.RequestURI != "/" || strings.Contains(to.Origin, "#")) {
		return &wire.InvalidError{Field: "origin", Reason: "must be a scheme and a host with no path, as in https://shop.example"}
	}
	return err
}

// retarget returns the entry at its new URL, through the same validation as intake.
func retarget(current *settings.Settings, e stored.Entry, to wire.Retarget) (stored.Entry, error) {
	if to == (wire.Retarget{}) {
		return e, nil
	}
	url := strings.TrimSpace(to.NotifyURL)
	if to.Origin != "" {
		url = strings.TrimSuffix(strings.TrimSpace(to.Origin), "/") + e.Target.RequestURI
	}
	_, target, err := current.AdmitTarget(e.Profile, url)
	if err != nil {
		return e, err
	}
	if target.Host != e.Host { // one merchant's credentials are not for another's server
		e.Notification.Headers = maps.Clone(e.Notification.Headers)
		maps.DeleteFunc(e.Notification.Headers, func(name, _ string) bool { return wire.IsCredential(name) })
	} else if to.Origin != "" && target.User == nil && e.Target.User != nil {
		url = strings.Replace(url, "://", "://"+e.Target.User.String()+"@", 1)
	}
	e.Notification.NotifyURL, e.Target, e.Host = url, target, target.Host
	return e, nil
}

// losesCredentials reports whether a retarget leaves out a user, a password or a secret header.
func losesCredentials(before, after stored.Entry) bool {
	return before.Target.User != nil && before.Target.User.String() != after.Target.User.String() ||
		len(after.Notification.Headers) < len(before.Notification.Headers)
}

// losesQuery reports whether a retarget replaces a query, which may hold a signature or name the order.
func losesQuery(before, after stored.Entry) bool {
	_, old, _ := strings.Cut(before.Target.RequestURI, "?")
	_, next, _ := strings.Cut(after.Target.RequestURI, "?")
	return old != "" && old != next
}
