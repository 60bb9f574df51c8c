package stored

// Both forms keep the same sealed document, so an instance that lacks its key can still rebuild either from the other.
// The head and the body are sealed apart, because a list reads only heads. So is each text of the record and its history.

import (
	"slices"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/store"
)

// boundTo keeps a document from being moved to another notification, or to a profile or a merchant whose key would then sign it.
// No id, digest or profile has a space.
func boundTo(part string, r store.Record) string {
	return part + " " + r.ID + " " + r.Digest + " " + r.Profile + " " + r.Merchant
}

func textOf(id string) string { return "text " + id }

// HostErrorOf is what a host's last error is bound to.
func HostErrorOf(host string) string { return "host " + host }

func sealDocument(key *seal.Key, of store.Record, plain store.Document) store.Document {
	if key == nil {
		return plain
	}
	return store.Document{Head: key.Seal(plain.Head, boundTo("head", of)), Body: key.Seal(plain.Body, boundTo("body", of))}
}

// openDocument lets the head say whether the body is sealed, as a body in the clear can be any bytes.
func openDocument(keys *seal.Ring, record store.Record, inHand extent) (plain store.Document, err error) {
	if seal.KeyOf(record.Head) == "" {
		return record.Document, nil
	}
	plain.Head, err = keys.Open(record.Head, boundTo("head", record))
	if err == nil && inHand == withBody {
		if seal.KeyOf(record.Body) != seal.KeyOf(record.Head) {
			return plain, seal.ErrTampered
		}
		plain.Body, err = keys.Open(record.Body, boundTo("body", record))
	}
	return plain, err
}

// SealText is for a text that goes into the entry's history.
func (e Entry) SealText(text string) string { return e.keys.SealText(text, textOf(e.ID)) }

// Resealed is a record and its history under the key that seals now, as far as they open.
type Resealed struct {
	ledger.WholeRecord
	// Texts maps each text that has changed to what it has become.
	Texts       map[string]string
	NewDocument bool
	// MissingKey is set if some part has stayed as it was for want of that key.
	MissingKey string
}

// Changed reports whether there is anything to write back.
func (r Resealed) Changed() bool { return r.NewDocument || len(r.Texts) > 0 }

// NeedsResealing reports whether Reseal would change a record's document. It looks only at the head.
func NeedsResealing(keys *seal.Ring, record store.Record) bool {
	return record.Erased == 0 && keys.IsOutdated(seal.KeyOf(record.Head))
}

// Reseal takes a whole record in any state. It leaves a damaged document as it is.
func Reseal(keys *seal.Ring, old ledger.WholeRecord) Resealed {
	r := Resealed{WholeRecord: old}
	if keys.Sealing() == nil {
		return r
	}
	if NeedsResealing(keys, old.Record) {
		e, err := FromRecord(keys, old.Record)
		r.MissingKey, r.NewDocument = e.MissingKey, err == nil && e.MissingKey == ""
		if r.NewDocument {
			r.Record.Document = e.document(keys.Sealing())
		}
	}
	r.History = slices.Clone(old.History)
	r.resealText(keys, &r.Record.Error)
	for i := range r.History {
		for _, text := range ledger.TextsOf(&r.History[i]) {
			r.resealText(keys, text)
		}
	}
	return r
}

func (r *Resealed) resealText(keys *seal.Ring, text *string) {
	key := seal.KeyOf(*text)
	switch {
	case *text == "" || !keys.IsOutdated(key):
	case key != "" && !keys.Has(key):
		r.MissingKey = key
	default:
		if again := keys.ResealText(*text, textOf(r.Record.ID)); again != *text {
			if r.Texts == nil {
				r.Texts = map[string]string{}
			}
			r.Texts[*text], *text = again, again
		}
	}
}
