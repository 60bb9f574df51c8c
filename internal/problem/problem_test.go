package problem

import (
	"strings"
	"testing"
)

func TestDetailComesOnlyFromAProblemDocumentOfBoundedSize(t *testing.T) {
	for body, want := range map[string]string{
		`{"status":503,"detail":"Redis is away"}`: "Redis is away",
		`<h1>Bad Gateway</h1>`:                    "fallback",
		`{"message":"no upstream"}`:               "fallback",
		``:                                        "fallback",
		`{"detail":"` + strings.Repeat("x", 4*maxBytes) + `"}`: "fallback",
	} {
		reader := strings.NewReader(body)
		if got, read := Detail(reader, "fallback"), len(body)-reader.Len(); got != want || read > maxBytes {
			t.Errorf("%.40s: got %.40q after %d bytes, want %q", body, got, read, want)
		}
	}
}
