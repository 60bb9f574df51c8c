package wire

import (
	"time"
)

// PortalRequest asks for a link to one merchant's portal.
type PortalRequest struct {
	ValidFor *Duration `json:"valid_for,omitempty"` // from 1s to 7d; an hour if nil
}

// PortalLink lets whoever has it into a merchant's portal. The session that it begins ends when the link does.
type PortalLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// EndedLinks counts the links that were ended, each with its sessions.
type EndedLinks struct {
	Ended int `json:"ended"`
}
