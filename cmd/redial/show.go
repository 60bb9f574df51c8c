package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func showCommand() *cobra.Command {
	return &cobra.Command{Use: "show ID", Short: "Show a notification with every attempt", Args: cobra.ExactArgs(1),
		RunE: remote(func(conn connection, arguments []string) error {
			record, err := conn.api.Get(conn.ctx, arguments[0])
			return show(conn.output, record, err, printRecord)
		})}
}

// textOrBytes shows a value that the API gives as text, as bytes, or as both.
func textOrBytes(text string, raw []byte) string {
	if text == "" && len(raw) > 0 {
		return "(bytes) " + readable.Escape(raw)
	}
	return text
}

func describeReply(event wire.Event) string {
	label := "reply: "
	if event.ReplyCut {
		label = "reply (cut): "
	}
	return label + excerpt(strings.TrimRight(textOrBytes(event.Reply, event.ReplyBase64), "\r\n"), 200)
}

// describePredecessor gives the command that shows what a record is waiting for.
func describePredecessor(r wire.Record) string {
	if r.Held != "after" {
		return r.After
	}
	return fmt.Sprintf("%s, which it waits for: redial show %[1]s", r.After)
}

func describeAction(event wire.Event) string {
	if event.Action == "break_cycle" {
		return words.BrokeCycle
	}
	return "by " + event.By
}

func printRecord(r wire.Record) {
	if r.NotifyURL == "" && r.ErasedAt.IsZero() {
		note("This record is damaged, or sealed with a missing key, so only its id and its state are sure.")
	}
	fields := table{{"id", r.ID}, {"state", string(r.State)}, {"held", r.Held}, {"after", describePredecessor(r)}, {"request", r.Method + " " + r.NotifyURL},
		{"profile", r.Profile}, {"merchant", r.Merchant}, {"reference", r.Reference}, {"submitted by", r.SubmittedBy},
		{"created", clock(r.CreatedAt)}, {"next attempt", clock(r.NextAttemptAt)}, {"finished", clock(r.FinishedAt)}, {"erased", clock(r.ErasedAt)},
		{"attempts", strconv.Itoa(r.Attempts)}, {"rung", strconv.Itoa(r.Rung)}, {"last error", r.LastError}, {"content type", r.ContentType}}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		fields.add("header", name+": "+r.Headers[name])
	}
	fields.add("body", excerpt(textOrBytes(cmp.Or(r.BodyText, r.Body), r.BodyBase64), 2000))
	if !r.ErasedAt.IsZero() {
		fields.add("host", r.Host)
	}
	fields.add("body sha256", r.BodySHA256)
	fields.add("as UTF-8", excerpt(readable.OtherReading(r.BodyText, r.Bytes()), 2000))
	slices.DeleteFunc(fields, func(field []string) bool { return field[1] == "" }).print()
	if len(r.History) == 0 {
		return
	}
	history := table{{"#", "AT", "OUTCOME", "STATUS", "ADDRESS", "TOOK", "DETAIL"}}
	for _, event := range r.History {
		if event.Action != "" {
			history.add("", clock(event.At), event.Action, "", "", "", describeAction(event))
		} else {
			history.add(strconv.Itoa(event.Number), clock(event.At), string(event.Outcome), strconv.Itoa(event.Status),
				cmp.Or(event.RemoteIP, "-"), fmt.Sprintf("%dms", event.DurationMS), event.Error)
		}
		if event.Trigger == "catch_up" {
			history.add("", "", "", "", "", "", "catch_up: an extra attempt, which used no rung")
		}
		if event.URL != r.NotifyURL || event.Action == "retarget" && event.URL != "" {
			history.add("", "", "", "", "", "", "url: "+event.URL)
		}
		if len(event.Reply)+len(event.ReplyBase64) > 0 {
			history.add("", "", "", "", "", "", describeReply(event))
		}
		if other := readable.OtherReading(event.Reply, event.ReplyBase64); other != "" {
			history.add("", "", "", "", "", "", "as UTF-8: "+excerpt(other, 200))
		}
	}
	fmt.Println()
	history.print()
}
