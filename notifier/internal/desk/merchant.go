package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
)

// merchantPrefix begins a merchant's name in a history and in the audit trail. No token's name has a colon.
const merchantPrefix = "merchant:"

// Merchant is all that one merchant can see and do. None of its methods takes a merchant's name: each passes on the Caller that
// came from the session, and Caller.sees keeps it to that merchant's records. What it returns has been through forMerchant.
type Merchant struct {
	caller  Caller
	session string // its name in Redis

	sessions    ledger.PortalSessions
	throttle    ledger.Throttle
	records     Records
	actions     Actions
	bulk        Bulk
	signingKeys *keyring.Ring
}

// Name is the merchant's, as its notifications spell it.
func (m Merchant) Name() string { return m.caller.merchant }

// List returns one page of the merchant's records. Of the filter it takes only the state, the reference and Attempted,
// which here means that the last attempt has failed.
func (m Merchant) List(ctx context.Context, query wire.Query) (wire.Page[wire.Record], error) {
	query.Filter = wire.Filter{State: query.State, Reference: query.Reference, Attempted: query.Attempted}
	page, err := m.records.List(ctx, m.caller, query)
	if trimmed := trimPasted(query.Reference); err == nil && len(page.Items) == 0 && trimmed != query.Reference && trimmed != "" {
		query.Reference = trimmed
		page, err = m.records.List(ctx, m.caller, query)
	}
	for i, record := range page.Items {
		page.Items[i] = forMerchant(record)
	}
	return page, err
}

// Get returns a record with its body, and its attempts from the newest back. It has a revision only if the merchant may send it again.
// For another merchant's id it does just what it does for an id that nobody has.
func (m Merchant) Get(ctx context.Context, id string) (wire.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	record, err := m.find(ctx, copies.Wanted{ID: id})
	if !errors.Is(err, failure.ErrNotFound) {
		return record, err
	}
	// An id is free again after its retention, so the merchant's own notification may be an earlier one.
	uses, err := m.records.Archive.Uses(ctx, id)
	if err != nil {
		return wire.Record{}, err
	}
	for _, created := range slices.Backward(uses) {
		if record, err := m.find(ctx, copies.Wanted{ID: id, Created: created}); !errors.Is(err, failure.ErrNotFound) {
			record.Revision = "" // only the latest can be sent
			return record, err
		}
	}
	return wire.Record{}, failure.ErrNotFound
}

func (m Merchant) find(ctx context.Context, wanted copies.Wanted) (wire.Record, error) {
	wanted.WithHistory = true
	loaded, giveBack, err := m.records.Copies.Find(ctx, wanted)
	defer giveBack()
	if err := m.caller.checkLoaded(loaded, err); failure.IsBad(err) { // nobody can tell whose it is
		return wire.Record{}, failure.ErrNotFound
	} else if err != nil {
		return wire.Record{}, err
	}
	var toMask *secrets
	if loaded.Entry.OpensWith(loaded.History) {
		toMask = new(secretsIn(loaded.Entry))
	}
	whole := m.records.presentWhole(loaded)
	shown := forMerchant(whole)
	shown.History = attemptsForMerchant(whole.History, toMask)
	return shown, nil
}

// Resend has a notification tried now, at its own URL, if it still has the revision that the merchant was shown.
func (m Merchant) Resend(ctx context.Context, id, revision string) error {
	record, err := m.Get(ctx, id)
	if err != nil {
		return err
	}
	if record.Revision == "" || record.Revision != revision {
		return failure.ErrChanged
	}
	if err := m.takeTurn(ctx, "resend", backstage.PortalResends); err != nil {
		return err
	}
	_, err = m.actions.Retry(ctx, m.caller, Shown{ID: id, Revision: revision}, wire.Retarget{})
	return err
}

// Replay sends the oldest backstage.PortalReplay of the merchant's exhausted notifications again, and reports whether there were more.
func (m Merchant) Replay(ctx context.Context) (more bool, _ error) {
	exhausted := wire.Filter{State: wire.Exhausted, Merchant: m.Name()} // the name is for the audit trail
	if found, _, err := m.records.find(ctx, m.caller, wire.Query{Filter: exhausted, Limit: 1}); len(found) == 0 {
		return false, cmp.Or(err, failure.ErrChanged) // a second press costs no turn
	}
	if err := m.takeTurn(ctx, "replay", 1); err != nil {
		return false, err
	}
	result, err := m.bulk.Retry(ctx, m.caller, wire.Bulk{Query: wire.Query{Filter: exhausted, Limit: backstage.PortalReplay}})
	if err == nil && result.Changed == 0 && len(result.Refused) > 0 {
		err = fmt.Errorf("none could be sent again: %s", result.Refused[0].Error)
	}
	return result.NextCursor != "", err
}

func (m Merchant) takeTurn(ctx context.Context, action string, aMinute int) error {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	granted, err := m.throttle.AllowPerMinute(ctx, action+":"+m.Name(), aMinute)
	if err == nil && !granted {
		return backstage.ErrTooOften
	}
	return err
}

// SuccessRate counts today's notifications and those of the six days before, in UTC. With no database it goes back no further than
// the delivered are kept, or the exhausted, which are kept for good, would outweigh them.
func (m Merchant) SuccessRate(ctx context.Context) (ended backstage.SuccessRate, err error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	ended.Since = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -6)
	if m.records.Archive.Exists() {
		db, err := m.records.Archive.Usable(ctx)
		if err != nil {
			return backstage.SuccessRate{}, err
		}
		ended.Delivered, ended.Exhausted, err = db.MerchantTotal(ctx, m.Name(), ended.Since)
		return ended, err
	}
	if keptSince := time.Now().Add(-m.records.Settings.Load().Retention); keptSince.After(ended.Since) {
		ended.Since = keptSince
	}
	ended.Delivered, _, err = m.records.count(ctx, m.caller, wire.Filter{State: wire.Delivered, Since: ended.Since})
	if err == nil {
		ended.Exhausted, _, err = m.records.count(ctx, m.caller, wire.Filter{State: wire.Exhausted, Since: ended.Since})
	}
	return ended, err
}

// Keys lists the keys that the merchant has been given through the API, without their secrets.
func (m Merchant) Keys() (wire.MerchantKeys, error) {
	return m.signingKeys.List(m.Name(), m.records.Settings.Load().KeptSchemes())
}

// SignOut ends the session, and the link that it came from.
func (m Merchant) SignOut(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	return m.sessions.End(ctx, m.session)
}
