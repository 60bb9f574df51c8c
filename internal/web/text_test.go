package web

import (
	"testing"
)

func TestValuesAreWrittenForPeople(t *testing.T) {
	for _, c := range [][2]string{
		{line("a\nb\u2066\u200b支付"), "a‹U+000A›b‹U+2066›‹U+200B›支付"},
		{block("a\r\n\tb\rc\xb6\ufffd"), "a\n\tb‹U+000D›c\\xB6\ufffd"},
		{excerpt(4, "支付宝", nil), "支付…"},
		{excerpt(4, "", []byte("ok\xff")), `ok\xFF`},
		{excerpt(3, "", []byte("\xc7\xa9\xc3\xfb")), `\xC7\xA9\xC3…`},
		{excerpt(9, "签名", []byte("\xc7\xa9\xc3\xfb")), "签名"},
		{percent(0), "0%"},
		{percent(0.001), "<1%"},
		{percent(0.999), ">99%"},
		{percent(1), "100%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
