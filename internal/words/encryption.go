package words

import (
	"fmt"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// EncryptionKeyUse says what an encryption key is needed for.
func EncryptionKeyUse(key wire.EncryptionKey) string {
	switch {
	case key.Use == wire.EncryptionKeySeals:
		return "seals"
	case key.Use == wire.EncryptionKeyIsNext:
		return "will seal once every instance has it"
	case key.Use == wire.EncryptionKeyNotNeeded:
		return "is no longer needed"
	case !key.NeededUntil.IsZero():
		return "is needed until about " + key.NeededUntil.Format(time.RFC3339) + ", when its last message has left its tier"
	}
	return "is still needed; `redial reseal` frees it"
}

// Resealing says how far one has come.
func Resealing(r wire.Resealing) string {
	if r.Stage == wire.ResealingFinished {
		return fmt.Sprintf("finished: %s of %s were sealed again with the key %s", Number(r.Resealed), Number(r.Looked), r.Key)
	}
	return fmt.Sprintf("%s of about %s looked at, stage: %s", Number(r.Looked), Number(max(r.Total, r.Looked)), r.Stage)
}
