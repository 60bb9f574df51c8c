package stored

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func sample(t *testing.T, body []byte) Entry {
	notification := wire.Notification{ID: "a", NotifyURL: "https://shop.example/cb?x=1", Method: "PUT", Merchant: "m", Reference: "r",
		Headers: map[string]string{"X-Shop": "7"}, BodyBase64: body}
	target, err := wire.ParseTarget(notification.NotifyURL)
	if err != nil {
		t.Fatal(err)
	}
	e := NewEntry(nil, notification, target, Origin{Digest: notification.Digest(), Owner: "billing", Trace: Trace{Parent: "00-1", State: "vendor=1"}})
	e.State, e.Epoch, e.Step, e.Rung, e.Attempts, e.Created, e.Due, e.Queued = store.Pending, 5, 2, 2, 3, 1_000_001, 9000, true
	return e
}

// throughBothStores writes a message's entry to Redis's form, and from there to a message again.
func throughBothStores(t *testing.T, message []byte) Entry {
	m, err := FromMessage(nil, message)
	if err != nil {
		t.Fatal(err)
	}
	e, err := FromRecord(nil, m.ToRecord())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEitherFormRebuildsTheOtherWithTheSameBytes(t *testing.T) {
	for _, body := range []string{`{"b":2.50, "a":"<\u00e9"}`, "\xb6\xa9=1", strings.Repeat("\x01", 1<<20+1)} {
		e := sample(t, []byte(body))
		if diff := cmp.Diff(e, throughBothStores(t, e.ToMessage()), cmp.AllowUnexported(Entry{})); diff != "" {
			t.Errorf("%.2000s", diff)
		}
	}
}

func TestMembersOfALaterReleaseSurviveEveryRewrite(t *testing.T) {
	const later = `"later":{"ids":[12345678901234567890,null]}`
	message := bytes.Replace(sample(t, nil).ToMessage(), []byte("{"), []byte("{"+later+","), 1)
	e := throughBothStores(t, message)
	e.Step++
	if again := e.ToMessage(); !bytes.Contains(again, []byte(later)) {
		t.Errorf("%s", again)
	}
}

func TestAHeadsMemberCannotOverwriteAMessagesOwn(t *testing.T) {
	record := sample(t, nil).ToRecord()
	record.Head = bytes.Replace(record.Head, []byte("{"), []byte(`{"state":"other",`), 1)
	e, err := FromRecord(nil, record)
	if err != nil || !bytes.Contains(e.ToRecord().Head, []byte(`"state":"other"`)) {
		t.Fatalf("%s, %v", e.ToRecord().Head, err)
	}
	if again := throughBothStores(t, e.ToMessage()); again.State != store.Pending {
		t.Errorf("%+v", again)
	}
}

func TestAMessagesMemberCannotOverwriteAHeadsOwn(t *testing.T) {
	message := bytes.Replace(sample(t, []byte("paid")).ToMessage(), []byte("{"), []byte(`{"sha":"AA==",`), 1)
	if e := throughBothStores(t, message); e.Notification.Body != "paid" {
		t.Errorf("%+v", e)
	}
}

func TestABodyThatHasChangedInRedisIsDamagedUnlessItWasNotRead(t *testing.T) {
	for _, body := range []string{"", "pai", "paie", "paid "} {
		record := sample(t, []byte("paid")).ToRecord()
		record.Body = []byte(body)
		if e, err := FromRecord(nil, record); !failure.IsBad(err) || e.BodySize() > 0 {
			t.Errorf("%q: %+v, %v", body, e, err)
		}
		if _, err := FromHead(nil, record); err != nil {
			t.Errorf("the head of %q: %v", body, err)
		}
	}
}

func TestWhatCannotBeDecodedIsBadAndADamagedRecordKeepsItsOwnFields(t *testing.T) {
	for _, message := range []string{"", "{}", `{"format":99}`, `{"format":1,"id":"a"}`} {
		if _, err := FromMessage(nil, []byte(message)); !failure.IsBad(err) || failure.IsAway(err) {
			t.Errorf("%q: %v", message, err)
		}
	}
	record := sample(t, []byte("paid")).ToRecord()
	record.Head = []byte(`{"notify_url":"https://user:secret@`)
	e, err := FromRecord(nil, record)
	if !failure.IsBad(err) || e.Version != record.Version || e.Notification.Merchant != "m" || e.Error != "the copy of a in Redis is damaged" {
		t.Errorf("%+v, %v", e, err)
	}
}
