package desk

import (
	"fmt"
	"maps"
	"strings"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
)

// checkRetarget refuses a new target that is wrong for any notification.
func checkRetarget(to wire.Retarget) (err error) {
	switch {
	case to.NotifyURL != "" && to.Origin != "":
		err = &wire.InvalidError{Field: "origin", Reason: "cannot be given together with notify_url"}
	case to.NotifyURL != "":
		_, err = wire.ParseTarget(to.NotifyURL)
	case to.Origin != "":
		_, err = input.ParseOrigin(to.Origin)
	}
	return err
}

// retarget returns the entry at its new URL, through the same validation as intake.
func retarget(current *settings.Settings, e stored.Entry, to wire.Retarget) (stored.Entry, error) {
	if to == (wire.Retarget{}) {
		return e, nil
	}
	if err := e.Unopened(); err != nil {
		return e, fmt.Errorf("%w: id: %w, so it cannot be moved", failure.ErrConflict, err)
	}
	url := strings.TrimSpace(to.NotifyURL)
	if to.Origin != "" {
		url = strings.TrimSuffix(strings.TrimSpace(to.Origin), "/") + e.Target.RequestURI
	}
	_, target, err := current.AdmitTarget(e.Profile, url)
	if err != nil {
		return e, err
	}
	if target.Host != e.Target.Host { // one merchant's credentials are not for another's server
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
