package wire

import (
	"time"
)

// The limits of the portal. Those on sending again are for each merchant, across all instances.
const (
	DefaultPortalValidity = time.Hour
	MaxPortalValidity     = 7 * 24 * time.Hour
	// PortalResends is how many single notifications a merchant can send again in a minute.
	PortalResends = 30
	// PortalReplay is how many of its exhausted notifications a merchant can send again together, once a minute.
	PortalReplay = MaxBatch
)

// PortalRequest asks for a link to one merchant's portal.
type PortalRequest struct {
	ValidFor *Duration `json:"valid_for,omitempty"` // DefaultPortalValidity if nil
}

// PortalLink lets whoever has it into a merchant's portal. The session that it begins ends when the link does.
type PortalLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// PortalPath is where a PortalLink leads. Its parameter "token" is the secret.
const PortalPath = "/enter"

// EndedLinks counts the links that were ended, each with its sessions.
type EndedLinks struct {
	Ended int `json:"ended"`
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
