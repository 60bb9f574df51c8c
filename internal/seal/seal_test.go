package seal

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func ringOf(t *testing.T, lines ...string) *Ring {
	keys, err := ParseKeys(strings.Join(lines, ""))
	if err != nil {
		t.Fatal(err)
	}
	ring := &Ring{}
	ring.SetKeys(keys)
	return ring
}

func TestAValueOpensOnlyUnchangedUnderItsKeyAndItsOwnName(t *testing.T) {
	line, id := NewLine()
	other, _ := NewLine()
	ring, plain := ringOf(t, line), []byte("IBAN DE00 1234")
	sealed := ring.Sealing().Seal(plain, "a")
	if opened, err := ringOf(t, other, line).Open(sealed, "a"); err != nil || !bytes.Equal(opened, plain) || len(sealed) != len(plain)+Overhead {
		t.Fatalf("%q, %v, from %d bytes", opened, err, len(sealed))
	}
	if bytes.Contains(sealed, plain[:4]) || bytes.Equal(sealed, ring.Sealing().Seal(plain, "a")) {
		t.Error("it shows its content, or is the same each time")
	}
	if _, err := ring.Open(sealed, "b"); !errors.Is(err, ErrTampered) {
		t.Errorf("under another name: %v", err)
	}
	if _, err := ringOf(t, other).Open(sealed, "a"); MissingKey(err) != id || !strings.Contains(err.Error(), id) {
		t.Errorf("with another key: %v", err)
	}
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		_, changedErr := ring.Open(changed, "a")
		if _, cutErr := ring.Open(sealed[:i], "a"); changedErr == nil || cutErr == nil {
			t.Errorf("byte %d: changed %v, cut %v", i, changedErr, cutErr)
		}
	}
}

// The value was sealed when the format was made. If this fails, stored data no longer opens.
func TestTheStoredFormStaysReadable(t *testing.T) {
	ring := ringOf(t, linePrefix+strings.Repeat("A", 43)+"=")
	const sealed = "\xffRS1\xb3\xfe\xbc8\x1b@[\u03d3\x99\xb4c\x19E\x02<\xf3u\u036f$\\\x03\x8a\xa6(\xac\x7f\a\xbb\x18\x04\xed`r\xf6\xf1\x19\xb1\x9b\xb3\x85\xbb\xd1\xe2\xe8\x01,"
	if text, err := ring.OpenText(sealed, "text a"); text != "paid" || err != nil {
		t.Errorf("%q, %v", text, err)
	}
}

func TestAKeyFileAsPeopleSaveItGivesTheSameKeysOrNamesTheLine(t *testing.T) {
	first, firstID := NewLine()
	second, secondID := NewLine()
	clean := first + second
	for _, file := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), clean + first,
		strings.ReplaceAll(clean, "\n", " # a key\r"), "\ufeff" + first + "\ufeff" + second,
		"# since May\n\n  " + strings.ReplaceAll(clean, "\n", "\u00a0 # a key\n\n")} {
		if ids := ringOf(t, file).IDs(); !slices.Equal(ids, []string{firstID, secondID}) {
			t.Errorf("%q gives %v", file, ids)
		}
	}
	for file, wanted := range map[string]string{"# none": "no key", first + second[:30]: "line 2", strings.TrimSpace(first) + second: "line 1",
		first[len(linePrefix):]: "line 1", "\xff\xfer\x00e\x00": "UTF-8"} {
		if _, err := ParseKeys(file); err == nil || !strings.Contains(err.Error(), wanted) || strings.Contains(err.Error(), first[12:20]) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestTheKeyThatSealsIsTheFirstThatEveryLiveInstanceHolds(t *testing.T) {
	newLine, newID := NewLine()
	oldLine, oldID := NewLine()
	for name, c := range map[string]struct {
		Peers
		wanted string
	}{
		"alone":                                 {Peers{}, newID},
		"all have both":                         {Peers{Others: [][]string{{oldID, newID}}}, newID},
		"one has only the old":                  {Peers{Others: [][]string{{newID, oldID}, {oldID}}}, oldID},
		"one has none yet":                      {Peers{Others: [][]string{nil}}, ""},
		"one has none, after sealing has begun": {Peers{Others: [][]string{nil}, HasSealed: true}, newID},
		"one has a wrong key":                   {Peers{Others: [][]string{{"00000000"}}}, newID},
	} {
		ring := ringOf(t, newLine, oldLine)
		ring.Follow(c.Peers)
		if got := ring.Sealing().ID(); got != c.wanted {
			t.Errorf("%s: %q, want %q", name, got, c.wanted)
		}
	}
}
