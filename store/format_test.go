package store_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// loadFixture replays a file of testdata into the namespace.
func loadFixture(b Bench, name string) {
	for line := range strings.Lines(string(Must(os.ReadFile("testdata/" + name)))) {
		var command []any
		for line = strings.TrimSpace(line); strings.HasPrefix(line, `"`); {
			quoted := Must(strconv.QuotedPrefix(line))
			command, line = append(command, Must(strconv.Unquote(quoted))), strings.TrimSpace(line[len(quoted):])
		}
		if command != nil {
			command[1] = b.Prefix + command[1].(string)
			Must(b.Client.Do(b.Ctx, command...).Result())
		}
	}
}

func TestFormat1IsReadAsItWasWritten(t *testing.T) {
	b := NewBench(t)
	loadFixture(b, "format1.txt")
	b.Audit()
	Equal(t, "record", b.Record("moved"), store.Record{Version: store.Version{"moved", "digest of moved", store.Pending, 1735689636123, 0},
		Created: 1735689630123456, Due: 1735689636123, Rung: 1, Attempts: 1, Host: OtherHost, Profile: "default", Merchant: "m1",
		Reference: "order moved", Owner: "billing", Outcome: "status", Error: "HTTP 503", Operator: true, Resume: 1735693234123,
		Document: store.Document{[]byte("at new.example"), []byte("\x00\xffmoved")}})
	Equal(t, "history", b.History("moved"), []store.Event{
		{Token: "ATTEMPT1", Number: 1, At: 1735689633123, DurationMS: 250, Outcome: "status", Status: 503,
			RemoteIP: "203.0.113.7", Reply: "\xb7\xb1\xc3\xa6", Error: "HTTP 503"},
		{Token: "ACTION01", At: 1735689635123, Operator: true, URL: "https://shop.example/old", Action: "retarget", By: "ann"},
	})
	Equal(t, "ids", b.Page(store.Scan{Limit: 3}), []string{"paused", "moved", "leased", "no-profile", "no-key", "exhausted", "cancelled", "delivered"})
	summary := Must(b.Summary(b.Ctx))
	Equal(t, "tiers", summary.Tiers, []store.Count{{"90000", 1735689642123}})
	Equal(t, "instances", summary.Instances, []store.Instance{{1735689642123, "{}"}})
	Equal(t, "hosts", Must(b.Hosts(b.Ctx, "")), []store.Host{
		{Host: OtherHost, Pending: 1},
		{Host: "paused.example", Pending: 1, Held: 1, Paused: true, PauseBy: "ann"},
		{Host: ShopHost, Pending: 3, Held: 2, Exhausted: 1, FailedLast: true, Error: "HTTP 500", ErrorAt: 1735689642123},
	})
	Must(b.Client.HSet(b.Ctx, b.Prefix+"host:"+ShopHost, "at", b.Now()).Result()) // or its rate has long faded
	Equal(t, "failures per mille", Must(b.Hosts(b.Ctx, ShopHost))[0].FailuresPerMille, 250)
	Equal(t, "alerts", Must(b.Alerts(b.Ctx, nil, 0)), []store.Alert{{ShopHost, 1735689621123, 1, "HTTP 500"}})
}

func TestWhatFormat1LeftUnfinishedIsFinishedAndSwept(t *testing.T) {
	b := NewBench(t)
	loadFixture(b, "format1.txt")
	b.Gives(store.Repeated)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("delivered")})())
	b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(b.Record("paused"))))
	Equal(t, "resume", b.SetPaused(b.Ctx, "paused.example", false, "ann"), nil)
	overdue := Must(b.Overdue(b.Ctx, 9))
	Equal(t, "unqueued", overdue.Unqueued, []string{"moved"})
	for _, group := range overdue.Aside {
		Must(b.Release(b.Ctx, group))
	}
	for _, host := range overdue.Hosts {
		for _, id := range Must(b.Claim(b.Ctx, host, 9, 0)).IDs {
			b.Attempt(b.Record(id), "acknowledged", false)
		}
	}
	Equal(t, "the expired lease", b.History("leased")[0].Outcome, "interrupted")
	b.Attempt(b.Gives(store.Done)(b.Operate(b.Ctx, Retry("exhausted"))), "acknowledged", false)
	Equal(t, "counts", Must(b.Summary(b.Ctx)).Counts, map[string]int{store.Pending: 0, store.Delivered: 7, store.Exhausted: 0, store.Cancelled: 1})

	Equal(t, "the pass is taken over", Must(b.Mend(b.Ctx, store.MendBegin, "new")).Mine, true)
	Must(b.Mend(b.Ctx, store.MendEnd, "new"))
	Equal(t, "the old instance is forgotten", Must(b.Beat(b.Ctx, store.Heartbeat{Name: "new", Beat: 1, Passed: FarFuture})).Passed, FarFuture)
	b.SweepAll(time.Hour)
	Equal(t, "kept within their retention", len(b.Audit()), 6)
	b.SweepAll(0)
	Equal(t, "kept", b.Audit(), nil)
}

func TestARecordOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	b := NewBench(t)
	const newer = "\x92\x02\xa7pending"
	Must(b.Client.Set(b.Ctx, b.Prefix+"r:a", newer, 0).Result())
	if _, err := b.Operate(b.Ctx, Cancel("a")); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("cancel: %v", err)
	}
	Equal(t, "record", Must(b.Client.Get(b.Ctx, b.Prefix+"r:a").Result()), newer)
}

func TestAnEventKeepsItsReplysCharsetUnlessTheFirstReleaseIsRunning(t *testing.T) {
	b := NewBench(t)
	long := strings.Repeat("a", 1024)
	// fails returns the event as it is read back, and how many fields it is stored with.
	fails := func(reply, charset string, cut bool) string {
		finish := Ending(b.TakeLease(b.Submit(Sample(store.NewToken()), 0)), "status", false)
		finish.Event.Reply, finish.Event.ReplyCharset, finish.Event.ReplyCut = reply, charset, cut
		b.Attempt(b.Gives(store.Climbed)(b.Finish(b.Ctx, finish)), "status", false)
		var fields []msgpack.RawMessage
		Equal(t, "error", msgpack.Unmarshal([]byte(Must(b.Client.LIndex(b.Ctx, b.Prefix+"h:"+finish.ID, 0).Result())), &fields), nil)
		read := b.History(finish.ID)[0]
		return fmt.Sprintf("%q %t in %d", read.ReplyCharset, read.ReplyCut, len(fields))
	}
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "new", Beat: 1, Reads: 2}))
	Equal(t, "in GBK", fails("a", "gbk", false), `"gbk" false in 16`)
	Equal(t, "broken off", fails("a", "", true), `"" true in 16`)
	Equal(t, "exactly 1 KiB", fails(long, "", false), `"" false in 16`)
	Equal(t, "short", fails("a", "", false), `"" false in 13`)
	Equal(t, "long", fails(long, "", true), `"" true in 13`)
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "old", Beat: 1}))
	Equal(t, "beside the first release", fails("a", "gbk", true), `"" false in 13`)
}
