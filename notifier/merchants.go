package notifier

import (
	"context"

	"github.com/redial-notifier/redial/notifier/wire"
)

// AddKey makes or imports a signing key for a merchant, and perhaps retires its others. Like all that follow about keys,
// it needs DatabaseURL and EncryptionKeys.
func (n *Notifier) AddKey(ctx context.Context, caller Caller, merchant string, request wire.KeyRequest) (wire.NewKey, error) {
	return n.keeper.Add(ctx, caller.Name, merchant, request)
}

// ImportKeys gives merchants the keys of their files in a secrets_dir.
func (n *Notifier) ImportKeys(ctx context.Context, caller Caller, request wire.KeyImport) (wire.KeyImportResult, error) {
	return n.keeper.Import(ctx, caller.Name, request)
}

// Keys lists a merchant's keys, without their secrets.
func (n *Notifier) Keys(ctx context.Context, merchant string) (wire.MerchantKeys, error) {
	return n.keeper.List(ctx, merchant)
}

// DeleteKey ends one of a merchant's keys at once. Without any, the merchant's notifications are held.
func (n *Notifier) DeleteKey(ctx context.Context, caller Caller, merchant, id string) error {
	return n.keeper.Delete(ctx, caller.Name, merchant, id)
}

// PortalLink returns a link that lets whoever has it into a merchant's portal. It needs PortalURL.
func (n *Notifier) PortalLink(ctx context.Context, caller Caller, merchant string, request wire.PortalRequest) (wire.PortalLink, error) {
	return n.desk.Portal.Link(ctx, caller.atDesk(), merchant, request)
}

// EndPortalSessions ends all of a merchant's links and sessions, on every instance.
func (n *Notifier) EndPortalSessions(ctx context.Context, caller Caller, merchant string) (wire.EndedLinks, error) {
	return n.desk.Portal.EndAll(ctx, caller.atDesk(), merchant)
}
