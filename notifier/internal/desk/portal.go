package desk

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Portal gives out the links to the merchants' portal, and knows whose a session is.
//
// A link has a random token. Its session is a hash of that, and Redis knows both only by a hash of the session.
// So a cookie does not reveal the link, and a copy of Redis reveals neither. A link and its sessions end together.
type Portal struct {
	Settings       *settings.Current
	EncryptionKeys *seal.Ring
	Sessions       ledger.PortalSessions
	Throttle       ledger.Throttle
	Bulk           Bulk
	SigningKeys    *keyring.Ring
	Trail          *audit.Trail
}

// grant is what Redis keeps of a link. It is sealed, or whoever can write to Redis could read sealed content through the portal.
type grant struct {
	Merchant string    `json:"merchant"`
	Ends     time.Time `json:"ends"`
}

func sessionOf(token string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("portal session "+token)))
}

func nameOf(session string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("portal name "+session)))
}

// Link makes a link to a merchant's portal.
func (p Portal) Link(ctx context.Context, caller Caller, merchant string, request wire.PortalRequest) (wire.PortalLink, error) {
	origin, life := p.Settings.Load().PortalURL, time.Duration(*cmp.Or(request.ValidFor, new(wire.Duration(input.DefaultPortalValidity))))
	if origin == "" {
		return wire.PortalLink{}, fmt.Errorf("%w: a link needs portal.listen, or portal.url if other instances serve the portal", failure.ErrNotConfigured)
	}
	if err := input.ValidateMerchant(merchant); err != nil {
		return wire.PortalLink{}, err
	}
	if life < time.Second || life > input.MaxPortalValidity {
		return wire.PortalLink{}, &wire.InvalidError{Field: "valid_for", Reason: "must be from 1s to " + wire.Duration(input.MaxPortalValidity).String()}
	}
	token, granted := rand.Text(), grant{Merchant: merchant, Ends: time.Now().Add(life).UTC().Truncate(time.Millisecond)}
	name := nameOf(sessionOf(token))
	encoded, _ := json.Marshal(granted) // it has only a text and a time
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	session := ledger.PortalSession{Name: name, Merchant: merchant, Grant: p.EncryptionKeys.SealText(string(encoded), "portal "+name), LifeMS: life.Milliseconds()}
	if err := p.Sessions.Add(ctx, session); err != nil {
		return wire.PortalLink{}, err
	}
	p.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "portal_link", Target: merchant, Detail: "valid for " + wire.Duration(life).String()})
	return wire.PortalLink{URL: origin + backstage.PortalPath + "?token=" + token, ExpiresAt: granted.Ends}, nil
}

// Enter trades a link's token for its session.
func (p Portal) Enter(ctx context.Context, token string) (session string, ends time.Time, _ error) {
	session = sessionOf(token)
	granted, err := p.readGrant(ctx, nameOf(session))
	if err != nil {
		return "", time.Time{}, err
	}
	return session, granted.Ends, nil
}

// Resume is the only way to a Merchant.
func (p Portal) Resume(ctx context.Context, session string) (Merchant, error) {
	name := nameOf(session)
	granted, err := p.readGrant(ctx, name)
	if err != nil {
		return Merchant{}, err
	}
	return Merchant{caller: Caller{Name: merchantPrefix + granted.Merchant, merchant: granted.Merchant}, session: name,
		sessions: p.Sessions, throttle: p.Throttle, records: p.Bulk.Records, actions: p.Bulk.Actions, bulk: p.Bulk, signingKeys: p.SigningKeys}, nil
}

func (p Portal) readGrant(ctx context.Context, name string) (granted grant, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	kept, err := p.Sessions.Grant(ctx, name)
	if err != nil {
		return grant{}, err
	}
	mustBeSealed := p.EncryptionKeys.Sealing() != nil
	encoded, err := p.EncryptionKeys.OpenText(kept, "portal "+name)
	if err != nil || mustBeSealed && seal.KeyOf(kept) == "" || json.Unmarshal([]byte(encoded), &granted) != nil ||
		granted.Merchant == "" || !time.Now().Before(granted.Ends) {
		return grant{}, backstage.ErrNoSession
	}
	return granted, nil
}

// EndAll ends a merchant's links and sessions. It works on an instance with no portal too.
func (p Portal) EndAll(ctx context.Context, caller Caller, merchant string) (links wire.EndedLinks, _ error) {
	if err := input.ValidateMerchant(merchant); err != nil {
		return links, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	for more := true; more; {
		ended, again, err := p.Sessions.EndSome(ctx, merchant)
		if err != nil {
			return links, err
		}
		links.Ended, more = links.Ended+ended, again
	}
	p.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "end_sessions", Target: merchant})
	return links, nil
}
