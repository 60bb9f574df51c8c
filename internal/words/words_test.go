package words

import "testing"

func TestCountsHaveCommasAndTheirNounsAgree(t *testing.T) {
	for count, want := range map[int]string{0: "0 attempts", 1: "1 attempt", 999: "999 attempts", 1234567: "1,234,567 attempts"} {
		if got := Plural(count, "attempt"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
