package backstage

import (
	"context"
	"errors"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// PortalPath is where a link to the portal leads. Its parameter "token" is the secret.
const PortalPath = "/enter"

// The limits on sending again are for each merchant, across all instances.
const (
	// PortalResends is how many single notifications a merchant can send again in a minute.
	PortalResends = 30
	// PortalReplay is how many of its exhausted notifications a merchant can send again together, once a minute.
	PortalReplay = wire.MaxBatch
)

var (
	// ErrNoSession is the answer about a link or a session of the portal that has ended, or never was.
	ErrNoSession = errors.New("the link has expired or has been ended")
	// ErrTooOften refuses a merchant that has sent as much again as the portal allows for now.
	ErrTooOften = errors.New("too much has been sent again in the last minute")
)

// Portal is all that the portal is given of the engine, so it reaches no data but through a session.
type Portal interface {
	// EnterPortal trades the token of a link for a session, and says when that ends.
	EnterPortal(ctx context.Context, token string) (session string, ends time.Time, _ error)
	// ResumePortal returns the merchant whose session this is.
	ResumePortal(ctx context.Context, session string) (Merchant, error)
}

// Merchant is all that one merchant can see and do. It has no way to name another. The engine's desk.Merchant documents each method.
type Merchant interface {
	Name() string
	List(ctx context.Context, query wire.Query) (wire.Page[wire.Record], error)
	Get(ctx context.Context, id string) (wire.Record, error)
	Resend(ctx context.Context, id, revision string) error
	Replay(ctx context.Context) (more bool, _ error)
	SuccessRate(ctx context.Context) (SuccessRate, error)
	Keys() (wire.MerchantKeys, error)
	SignOut(ctx context.Context) error
}

// SuccessRate counts a merchant's notifications that were created since a time, by how they have ended.
// It leaves out the cancelled, which are no failure of the merchant's.
type SuccessRate struct {
	Since                time.Time
	Delivered, Exhausted int
}

// Tried is the number that were delivered or exhausted.
func (r SuccessRate) Tried() int { return r.Delivered + r.Exhausted }

// Share is the rate, from 0 to 1. It is not a number while none has been tried.
func (r SuccessRate) Share() float64 { return float64(r.Delivered) / float64(r.Tried()) }
