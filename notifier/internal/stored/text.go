package stored

import (
	"unicode/utf8"

	"github.com/redial-notifier/redial/internal/readable"
)

// PresentBytes returns content as text, in its declared charset or else in UTF-8. It also returns the bytes,
// unless the text is those very bytes. Content that was cut may end in the middle of a character, which the text leaves out.
func PresentBytes(content []byte, charset string, cut bool) (text string, raw []byte) {
	if text, ok := readable.Decode(content, charset, cut); ok && text != string(content) {
		return text, content
	}
	for end := len(content); end >= 0 && end > len(content)-utf8.UTFMax; end-- {
		if utf8.Valid(content[:end]) && (end == len(content) || cut && !utf8.FullRune(content[end:])) {
			return string(content[:end]), nil
		}
	}
	return "", content
}
