package console

import (
	"strings"

	"github.com/redial-notifier/redial/internal/words"
)

// notice says what the action that led to a page has done.
type notice struct {
	Tone string // a class of the stylesheet
	Text string
}

// notices are looked up by key, so that a link cannot put words of its own on a page.
var notices = map[string]notice{
	"retry":    {"good", "An attempt is on its way."},
	"retarget": {"good", "Moved to the URL that is shown below. An attempt is on its way."},
	"cancel":   {"good", "Cancelled. No further attempt will be begun."},
	"erase":    {"good", "Erased. What is shown below is all that is left."},
	"changed": {"warn", "That press did nothing, because the notification had changed since it was shown. " +
		"An earlier press, a colleague or an attempt came first: see its timeline."},
	"unknown": {"warn", "A store did not answer during your last action, so it may or may not have been done. This is how things stand now."},
	"pause":   {"good", "Paused on every instance. The host's notifications are held and use no rung."},
	"resume":  {"good", "Resumed. Held notifications go out oldest first."},

	"key-deleted":    {"good", "The key is deleted, and stops signing on every instance within two seconds."},
	"keys-changed":   {"warn", "That press did nothing, because the merchant's keys had changed since they were shown. These are its keys now."},
	"no-sessions":    {"warn", "This merchant had no link or session. Check its spelling."},
	"sessions-ended": {"good", "All the merchant's links and sessions have ended."},

	"pause-unseen":    {"warn", "Paused, but " + words.UnseenHost},
	"resume-unseen":   {"warn", "Resumed, but " + words.UnseenHost},
	"signed-out-here": {"warn", "You are signed out on this instance. The others will end the session once Redis is back."},
}

// heldKey names the notice of a retry whose attempt cannot be made yet.
func heldKey(reason string) string { return "held-" + reason }

func noticeFor(key string) notice {
	if reason, isHeld := strings.CutPrefix(key, heldKey("")); isHeld && words.HeldBecause(reason) != "" {
		return notice{"warn", "Done, but the attempt is held, because " + words.HeldBecause(reason) + ". It is made once that ends."}
	}
	return notices[key]
}
