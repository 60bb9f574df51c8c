package stored

import (
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// ActionRetarget is the action whose event keeps the URL from before it.
const ActionRetarget = "retarget"

// PresentHistory opens the entry's events. It works back from today's URL, as each retarget keeps the one before it.
func (e Entry) PresentHistory(events []store.Event) []wire.Event {
	history, url := make([]wire.Event, len(events)), wire.MaskURL(e.Notification.NotifyURL)
	for i, event := range slices.Backward(events) {
		for _, text := range ledger.TextsOf(&event) {
			*text = e.keys.ShowText(*text, textOf(e.ID))
		}
		shown := wire.Event{Number: event.Number, At: Time(event.At), URL: url, RemoteIP: event.RemoteIP,
			DurationMS: event.DurationMS, Status: event.Status, Outcome: wire.Outcome(event.Outcome), Error: event.Error,
			ReplyCharset: event.ReplyCharset, ReplyCut: event.ReplyCut, Trigger: triggerOf(event), Action: event.Action, By: event.By}
		if event.Action == ActionRetarget {
			url = event.URL
		} else if event.URL != "" {
			shown.URL = event.URL
		}
		shown.Reply, shown.ReplyBase64 = PresentBytes([]byte(event.Reply), event.ReplyCharset, event.ReplyCut)
		history[i] = shown
	}
	return history
}

// OpensWith reports whether the entry's content can be read, and so can every text of these events.
func (e Entry) OpensWith(events []store.Event) bool {
	for _, event := range events {
		for _, text := range ledger.TextsOf(&event) {
			if _, err := e.keys.OpenText(*text, textOf(e.ID)); err != nil {
				return false
			}
		}
	}
	return e.Notification.NotifyURL != ""
}

func triggerOf(event store.Event) string {
	switch {
	case event.Operator:
		return "operator"
	case event.CatchUp:
		return "catch_up"
	}
	return "ladder"
}

// HostsCalled lists those that the entry's attempts may have gone to, as far as its history opens.
func (e Entry) HostsCalled(events []store.Event) (hosts []string) {
	for _, event := range e.PresentHistory(events) {
		if host, err := wire.ParseHost(strings.Replace(event.URL, wire.Mask+"@", "", 1)); err == nil {
			hosts = append(hosts, host)
		}
	}
	hosts = append(hosts, e.Host)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
