package wire

import (
	"time"
)

// KeyRequest asks for a merchant to be given a signing key. A merchant can have 10 at once, of all schemes together.
type KeyRequest struct {
	// Scheme may be left out if all the profiles that have merchant_keys sign under the same one.
	Scheme string `json:"scheme,omitempty"`
	// Secret is a key to import, written as in a key file, in at most 8 KiB. Without it, one is made.
	Secret string `json:"secret,omitempty"`
	// Serial is the name by which the merchant knows the key. Only wechatpay-v3 has one, and a key that is made can do without.
	Serial string `json:"serial,omitempty"`
	// RetireOthersAfter makes this a rotation: the merchant's other keys of the scheme then expire. If it is nil, they stay.
	// Until then they sign beside the new key, except under wechatpay-v3, where only the newest key signs.
	RetireOthersAfter *Duration `json:"retire_others_after,omitempty"`
}

// MerchantKey is what may be shown of a key at any time.
type MerchantKey struct {
	ID        string    `json:"id"`
	Scheme    string    `json:"scheme"`
	Serial    string    `json:"serial,omitempty"`
	PublicKey string    `json:"public_key,omitempty"` // empty under a scheme with a shared secret
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // zero until a rotation retires it
	// Unused says that it signs nothing: no profile with merchant_keys has its scheme or, under wechatpay-v3, a newer key signs.
	Unused bool `json:"unused,omitempty"`
}

// NewKey answers a KeyRequest. It is the only answer that ever has a secret.
type NewKey struct {
	MerchantKey
	Secret string `json:"secret,omitempty"` // empty for a key pair, whose private half never leaves Redial
}

// MerchantKeys are those of a merchant's keys that have not expired, newest first.
type MerchantKeys struct {
	Items []MerchantKey `json:"items"`
}

// KeyImport gives up to MaxBatch merchants the keys of their files in a secrets_dir. It is safe to repeat.
type KeyImport struct {
	Scheme string    `json:"scheme,omitempty"` // as in KeyRequest
	Serial string    `json:"serial,omitempty"`
	Files  []KeyFile `json:"files"`
}

// KeyFile is one merchant's. It has several keys during a rotation.
type KeyFile struct {
	Merchant string `json:"merchant"`
	Content  string `json:"content"` // at most 8 KiB
}

// KeyImportResult counts the files of a KeyImport.
type KeyImportResult struct {
	Imported  int              `json:"imported"`
	Unchanged int              `json:"unchanged"` // their merchants had those keys already
	Refused   []RefusedKeyFile `json:"refused,omitempty"`
}

// RefusedKeyFile says why a merchant's keys were left as they were.
type RefusedKeyFile struct {
	Merchant string `json:"merchant"`
	Error    string `json:"error"`
}
