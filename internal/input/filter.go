package input

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
)

// NamesMerchantOrReference reports whether a filter is narrow enough for an erasure. The start of a reference counts as one.
func NamesMerchantOrReference(filter wire.Filter) bool {
	return strings.TrimSpace(filter.Merchant+filter.Reference+filter.ReferencePrefix) != ""
}

const hashedPrefix = "sha256:"

// WithHashedReference returns a filter as it may be kept. A reference must not outlast an erasure, so the start of its SHA-256
// stands for it. A host that was given as a URL loses the rest of that.
func WithHashedReference(filter wire.Filter) wire.Filter {
	for _, text := range []*string{&filter.Reference, &filter.ReferencePrefix} {
		if *text != "" {
			*text = fmt.Sprintf("%s%.8x", hashedPrefix, sha256.Sum256([]byte(*text)))
		}
	}
	filter.Host, _ = wire.ParseHost(filter.Host)
	return filter
}

// HasHashedReference reports whether a filter's reference looks as WithHashedReference leaves it.
func HasHashedReference(filter wire.Filter) bool {
	return strings.HasPrefix(filter.Reference+filter.ReferencePrefix, hashedPrefix)
}
