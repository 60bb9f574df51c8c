package access

import (
	"encoding/base64"
	"encoding/json"
)

// EncodeForCookie writes a struct of texts as JSON in base64, which has no dot and no character that a cookie forbids.
func EncodeForCookie[Value any](value Value) string {
	encoded, _ := json.Marshal(value) // texts cannot fail
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// DecodeFromCookie reverses EncodeForCookie. It returns the zero value for text that is not JSON in base64.
func DecodeFromCookie[Value any](written string) (value Value) {
	encoded, _ := base64.RawURLEncoding.DecodeString(written)
	_ = json.Unmarshal(encoded, &value)
	return value
}
