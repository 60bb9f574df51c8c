package wire

import "time"

// Rejected is a message that could not be taken as a notification.
type Rejected struct {
	Key       string    `json:"key"` // names it, and any exact copies of it, for as long as it is kept
	Reason    string    `json:"reason"`
	MessageID string    `json:"message_id,omitempty"`
	At        time.Time `json:"at,omitzero"`
	Size      int       `json:"size"`
	// Body is the message as text, through MaskText: in a list, its first 64 KiB. It is decoded by any charset that the
	// message's content type declares.
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"body_base64,omitempty"` // in place of Body, if it is not text
}

// RejectedKeys chooses up to MaxBatch rejected messages.
type RejectedKeys struct {
	Keys []string `json:"keys"`
}

// Fate is what became of a rejected message that was chosen.
type Fate string

// The fates.
const (
	FateRemoved  Fate = "removed"
	FateAccepted Fate = "accepted" // as a notification, and so removed
	FateRefused  Fate = "refused"  // by intake again, and so kept
	FateKept     Fate = "kept"     // because a store was away; it is safe to ask again
	FateGone     Fate = "gone"     // before this request
)

// IsDone reports whether the message has had what was asked for, and so has left its queue.
func (f Fate) IsDone() bool { return f == FateRemoved || f == FateAccepted }

// RejectedResult answers for one message of RejectedKeys.
type RejectedResult struct {
	Key   string `json:"key"`
	Fate  Fate   `json:"fate"`
	ID    string `json:"id,omitempty"` // of the notification that it became
	Error string `json:"error,omitempty"`
}

// RejectedResults answers RejectedKeys, oldest first.
type RejectedResults struct {
	Results []RejectedResult `json:"results"`
}
