package upkeep

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Alerter reports each host's newly exhausted notifications in one alert.
// An alert is itself a notification, and climbs a ladder like any other.
type Alerter struct {
	Settings *settings.Current
	Keys     *seal.Ring
	Store    *store.Store
	Acceptor *acceptor.Acceptor
}

// Pass submits every alert that is due.
func (a Alerter) Pass(ctx context.Context) error {
	current := a.Settings.Load()
	if current.Alerts.URL == "" {
		return nil
	}
	var sent *store.Alert
	for {
		due, err := a.Store.Alerts(ctx, sent, current.Alerts.Quiet)
		if err != nil || len(due) == 0 {
			return err
		}
		sent = &due[0]
		sent.Error = a.Keys.ShowText(sent.Error, stored.HostErrorOf(sent.Host))
		receipt := a.Acceptor.Accept(ctx, acceptor.Submitter{Name: settings.AlertOwner}, newAlert(current, *sent))[0]
		// A conflict means that another instance has sent this alert, with a slightly different count.
		if receipt.Err != nil && !errors.Is(receipt.Err, failure.ErrConflict) {
			return receipt.Err
		}
	}
}

// newAlert makes the same id on every instance, so only one alert goes out.
func newAlert(current *settings.Settings, due store.Alert) wire.Notification {
	return wire.Notification{
		ID:        fmt.Sprintf("redial-alert:%d:%.6x", due.Due, sha256.Sum256([]byte(due.Host))),
		NotifyURL: current.Alerts.URL, Profile: current.Alerts.Profile, ContentType: "application/json",
		Body: string(stored.EncodeJSON(wire.Alert{Type: "redial.exhausted", Namespace: current.Namespace,
			Host: due.Host, Exhausted: due.Count, LastError: due.Error})),
	}
}
