package store

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// loadFixture replays a file of testdata into the namespace.
func (b bench) loadFixture(name string) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/" + name)))) {
		var command []any
		for line = strings.TrimSpace(line); strings.HasPrefix(line, `"`); {
			quoted := must(strconv.QuotedPrefix(line))
			command, line = append(command, must(strconv.Unquote(quoted))), strings.TrimSpace(line[len(quoted):])
		}
		if command != nil {
			command[1] = b.prefix + command[1].(string)
			must(b.client.Do(b.ctx, command...).Result())
		}
	}
}

func TestFormat1IsReadAsItWasWritten(t *testing.T) {
	b := newBench(t)
	b.loadFixture("format1.txt")
	b.audit()
	equal(t, "record", b.get("moved"), Record{Version: Version{"moved", "digest of moved", Pending, 1735689636123, 0},
		Created: 1735689630123456, Due: 1735689636123, Rung: 1, Attempts: 1, Host: otherHost, Profile: "default", Merchant: "m1",
		Reference: "order moved", Owner: "billing", Outcome: "status", Error: "HTTP 503", Operator: true, Resume: 1735693234123,
		Document: Document{[]byte("at new.example"), []byte("\x00\xffmoved")}})
	equal(t, "history", b.history("moved"), []Event{
		{Token: "ATTEMPT1", Number: 1, At: 1735689633123, DurationMS: 250, Outcome: "status", Status: 503,
			RemoteIP: "203.0.113.7", Reply: "\xb7\xb1\xc3\xa6", Error: "HTTP 503"},
		{Token: "ACTION01", At: 1735689635123, Operator: true, URL: "https://shop.example/old", Action: "retarget", By: "ann"},
	})
	equal(t, "ids", b.page(Scan{Limit: 3}), []string{"paused", "moved", "leased", "no-profile", "no-key", "exhausted", "cancelled", "delivered"})
	summary := must(b.Summary(b.ctx))
	equal(t, "tiers", summary.Tiers, []Count{{"90000", 1735689642123}})
	equal(t, "instances", summary.Instances, []Instance{{1735689642123, "{}"}})
	equal(t, "hosts", must(b.Hosts(b.ctx, "")), []Host{
		{Host: otherHost, Pending: 1},
		{Host: "paused.example", Pending: 1, Held: 1, Paused: true, PauseBy: "ann"},
		{Host: host, Pending: 3, Held: 2, Exhausted: 1, FailedLast: true, Error: "HTTP 500", ErrorAt: 1735689642123},
	})
	must(b.client.HSet(b.ctx, b.prefix+"host:"+host, "at", b.now()).Result()) // or its rate has long faded
	equal(t, "failures per mille", must(b.Hosts(b.ctx, host))[0].FailuresPerMille, 250)
	equal(t, "alerts", must(b.Alerts(b.ctx, nil, 0)), []Alert{{host, 1735689621123, 1, "HTTP 500"}})
}

func TestWhatFormat1LeftUnfinishedIsFinishedAndSwept(t *testing.T) {
	b := newBench(t)
	b.loadFixture("format1.txt")
	b.gives(Repeated)(b.Accept(b.ctx, Acceptance{Record: sample("delivered")})())
	b.gives(Held)(b.Lease(b.ctx, leaseOf(b.get("paused"))))
	equal(t, "resume", b.SetPaused(b.ctx, "paused.example", false, "ann"), nil)
	overdue := must(b.Overdue(b.ctx, 9))
	equal(t, "unqueued", overdue.Unqueued, []string{"moved"})
	for _, group := range overdue.Aside {
		must(b.Release(b.ctx, group))
	}
	for _, host := range overdue.Hosts {
		for _, id := range must(b.Claim(b.ctx, host, 9, 0)).IDs {
			b.attempt(b.get(id), "acknowledged", false)
		}
	}
	equal(t, "the expired lease", b.history("leased")[0].Outcome, "interrupted")
	b.attempt(b.gives(Done)(b.Operate(b.ctx, retry("exhausted"))), "acknowledged", false)
	equal(t, "counts", must(b.Summary(b.ctx)).Counts, map[string]int{Pending: 0, Delivered: 7, Exhausted: 0, Cancelled: 1})

	equal(t, "the pass is taken over", must(b.Mend(b.ctx, MendBegin, "new")).Mine, true)
	must(b.Mend(b.ctx, MendEnd, "new"))
	equal(t, "the old instance is forgotten", must(b.Beat(b.ctx, Heartbeat{Name: "new", Beat: 1, Passed: farFuture})).Passed, farFuture)
	b.sweep(time.Hour)
	equal(t, "kept within their retention", len(b.audit()), 6)
	b.sweep(0)
	equal(t, "kept", b.audit(), nil)
}

func TestARecordOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	b := newBench(t)
	const newer = "\x92\x02\xa7pending"
	must(b.client.Set(b.ctx, b.prefix+"r:a", newer, 0).Result())
	if _, err := b.Operate(b.ctx, cancel("a")); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("cancel: %v", err)
	}
	equal(t, "record", must(b.client.Get(b.ctx, b.prefix+"r:a").Result()), newer)
}

func TestAnEventKeepsItsReplysCharsetUnlessTheFirstReleaseIsRunning(t *testing.T) {
	b := newBench(t)
	long := strings.Repeat("a", 1024)
	// fails returns the event as it is read back, and how many fields it is stored with.
	fails := func(reply, charset string, cut bool) string {
		finish := ending(b.lease(b.accept(sample(NewToken()), 0)), "status", false)
		finish.Event.Reply, finish.Event.ReplyCharset, finish.Event.ReplyCut = reply, charset, cut
		b.attempt(b.gives(Climbed)(b.Finish(b.ctx, finish)), "status", false)
		var fields []msgpack.RawMessage
		equal(t, "error", msgpack.Unmarshal([]byte(must(b.client.LIndex(b.ctx, b.prefix+"h:"+finish.ID, 0).Result())), &fields), nil)
		read := b.history(finish.ID)[0]
		return fmt.Sprintf("%q %t in %d", read.ReplyCharset, read.ReplyCut, len(fields))
	}
	must(b.Beat(b.ctx, Heartbeat{Name: "new", Beat: 1, Reads: 2}))
	equal(t, "in GBK", fails("a", "gbk", false), `"gbk" false in 16`)
	equal(t, "broken off", fails("a", "", true), `"" true in 16`)
	equal(t, "exactly 1 KiB", fails(long, "", false), `"" false in 16`)
	equal(t, "short", fails("a", "", false), `"" false in 13`)
	equal(t, "long", fails(long, "", true), `"" true in 13`)
	must(b.Beat(b.ctx, Heartbeat{Name: "old", Beat: 1}))
	equal(t, "beside the first release", fails("a", "gbk", true), `"" false in 13`)
}
