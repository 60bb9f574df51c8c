package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/internal/words"
)

// None of these returns template.HTML, so all that they write is escaped.
var functions = template.FuncMap{"line": line, "excerpt": excerpt, "number": words.Number, "percent": percent, "link": Link}

// line spells out whatever is invisible or would reorder its neighbours, and each byte that is not UTF-8.
func line(text string) string { return spellOut(text, "") }

// block is line for text whose line breaks and tabs are its layout.
func block(text string) string { return spellOut(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func spellOut(text, kept string) string {
	var shown strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&shown, `\x%02X`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !strings.ContainsRune(kept, r):
			fmt.Fprintf(&shown, "‹%U›", r)
		default:
			shown.WriteRune(r)
		}
		text = text[size:]
	}
	return shown.String()
}

// excerpt shows about limit bytes of a value that the engine gives as text, as bytes, or as both.
func excerpt(limit int, text string, raw []byte) string {
	if text == "" && len(raw) > limit {
		return readable.Escape(raw[:limit]) + "…"
	} else if text == "" {
		return readable.Escape(raw)
	}
	if len(text) <= limit {
		return block(text)
	}
	for end := limit + utf8.UTFMax; limit < min(end, len(text)) && !utf8.RuneStart(text[limit]); {
		limit++
	}
	return block(text[:limit]) + "…"
}

// percent never rounds a few failures to none, or a few successes away.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share < 1 && share > 0.99:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Link adds to a path those pairs of name and value that have a value.
func Link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return WithQuery(path, query)
}

// WithQuery joins a path and a query, which may be empty.
func WithQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
