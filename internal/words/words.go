// Package words writes counts for people to read.
package words

import "strconv"

// Number writes a count with commas between its thousands.
func Number(count int) string {
	digits := strconv.Itoa(count)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural writes a count and its noun, as in "1 attempt" and "1,200 attempts". The noun's plural must end in a plain s.
func Plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Number(count) + " " + noun
}
