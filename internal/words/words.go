// Package words has the sentences and the ways of writing numbers that the command line, the console and the portal share.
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

// UnseenHost ends the answer about a host that may be mistyped.
const UnseenHost = "no such host has been seen. Check its spelling, and give its port unless that is 80 or 443."

// HeldBecause explains a record's held field, and is empty for a value that it does not know.
func HeldBecause(reason string) string {
	return map[string]string{
		"paused":  "its host is paused",
		"busy":    "its host has no free slot",
		"rate":    "its host is at its rate limit",
		"profile": "its profile is not in the config",
		"key":     "its signing key is missing",
		"sealed":  "the encryption key that its content is sealed with is missing",
		"after":   "it waits for its predecessor to end",
	}[reason]
}

// BrokeCycle explains the action break_cycle in a history.
const BrokeCycle = "It and its predecessors waited for each other, so Redial let it go first."

// Erasure says what an operator agrees to.
const Erasure = "Erasing removes the body, the URL, the headers, the reference and the merchant's replies. " +
	"What is pending or exhausted is cancelled, and can never be sent. This cannot be undone."

// UnusedKey explains a merchant's key that is marked as unused.
const UnusedKey = "it signs nothing, as no profile with merchant_keys has its scheme or, under wechatpay-v3, a newer key signs"

// NoOverlap warns whoever adds or rotates a key.
const NoOverlap = "Under wechatpay-v3 only the newest key signs, from the moment that it is added. " +
	"The merchant refuses callbacks until it has that key's public half."
