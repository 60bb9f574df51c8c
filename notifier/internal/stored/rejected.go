package stored

import "github.com/redial-notifier/redial/internal/seal"

// RejectedSealer is the tiers.Sealer of the engine.
type RejectedSealer struct{ Keys *seal.Ring }

// Seal returns nil while there is no key to seal with.
func (s RejectedSealer) Seal(plain []byte, rejection string) []byte {
	key := s.Keys.Sealing()
	if key == nil {
		return nil
	}
	return key.Seal(plain, "rejected "+rejection)
}

// Open is the inverse of Seal.
func (s RejectedSealer) Open(sealed []byte, rejection string) ([]byte, error) {
	return s.Keys.Open(sealed, "rejected "+rejection)
}
