package stored

import (
	"bytes"
	"encoding/base64"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/store"
)

func newKey(t *testing.T) *seal.Key {
	line, _ := seal.NewLine()
	keys, err := seal.ParseKeys(line)
	if err != nil {
		t.Fatal(err)
	}
	return keys[0]
}

func ringOf(keys ...*seal.Key) *seal.Ring {
	ring := &seal.Ring{}
	ring.SetKeys(keys)
	return ring
}

func sealedSample(t *testing.T, key *seal.Key) Entry {
	e := sample(t, []byte("paid"))
	e.keys, e.Error = ringOf(key), "the reply was no"
	return e
}

func TestAnInstanceWithoutTheKeyStillRebuildsEitherFormFromTheOther(t *testing.T) {
	key := newKey(t)
	e := sealedSample(t, key)
	for name, lacking := range map[string]*seal.Ring{"no key": nil, "a wrong key": ringOf(newKey(t))} {
		fromMessage, err := FromMessage(lacking, e.ToMessage())
		if err != nil || fromMessage.MissingKey != key.ID() || fromMessage.IsOutdated || fromMessage.Target.Host != "shop.example" {
			t.Fatalf("%s: %+v, %v", name, fromMessage, err)
		}
		fromRecord, err := FromRecord(lacking, fromMessage.ToRecord())
		if err != nil || fromRecord.MissingKey != key.ID() {
			t.Fatalf("%s: %+v, %v", name, fromRecord, err)
		}
		opened, err := FromMessage(ringOf(key), fromRecord.ToMessage())
		opened.Error = opened.lastError()
		if diff := cmp.Diff(e, opened.Entry, cmpopts.IgnoreUnexported(Entry{})); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestSealedContentThatIsChangedOrMovedIsBad(t *testing.T) {
	e := sealedSample(t, newKey(t))
	other := e
	other.ID = "b"
	for name, change := range map[string]func(*store.Record){
		"a bit of the body":       func(r *store.Record) { r.Body[len(r.Body)-20] ^= 1 },
		"a bit of the head":       func(r *store.Record) { r.Head[len(r.Head)-20] ^= 1 },
		"a body in the clear":     func(r *store.Record) { r.Body = []byte("unpaid") },
		"no body":                 func(r *store.Record) { r.Body = nil },
		"the head for a body":     func(r *store.Record) { r.Body = r.Head },
		"another's body":          func(r *store.Record) { r.Body = other.ToRecord().Body },
		"another's document":      func(r *store.Record) { r.Document = other.ToRecord().Document },
		"another signing key's":   func(r *store.Record) { r.Merchant = "rival" },
		"another profile's rules": func(r *store.Record) { r.Profile = "lax" },
	} {
		record := e.ToRecord()
		change(&record)
		if got, err := FromRecord(e.keys, record); !failure.IsBad(err) || got.BodySize() > 0 {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	message := bytes.Replace(e.ToMessage(), []byte(`"id":"a"`), []byte(`"id":"b"`), 1)
	if _, err := FromMessage(e.keys, message); !failure.IsBad(err) {
		t.Errorf("a message under another id: %v", err)
	}
}

func TestABodyInTheClearThatLooksSealedIsOnlyBytes(t *testing.T) {
	key := newKey(t)
	body := key.Seal([]byte("paid"), "anything")
	if e, err := FromRecord(ringOf(key), sample(t, body).ToRecord()); err != nil || !bytes.Equal(e.Body(), body) {
		t.Errorf("%q, %v", e.Body(), err)
	}
}

func TestALaterReleasesMembersStayOnTheirSideOfTheSeal(t *testing.T) {
	old, err := FromMessage(ringOf(newKey(t)), bytes.Replace(sample(t, nil).ToMessage(), []byte("{"), []byte(`{"content":"private",`), 1))
	if err != nil || !old.IsOutdated {
		t.Fatalf("%+v, %v", old, err)
	}
	sealed, err := FromMessage(old.keys, bytes.Replace(old.ToMessage(), []byte("{"), []byte(`{"priority":1,`), 1))
	again := sealed.ToMessage()
	if err != nil || sealed.IsOutdated || sealed.unknown["content"] == nil || !bytes.Contains(again, []byte(`"priority":1`)) ||
		bytes.Contains(again, []byte("private")) || bytes.Contains(again, []byte(base64.StdEncoding.EncodeToString([]byte("private"))[:8])) {
		t.Errorf("%s, %v", again, err)
	}
}

func TestResealingLeavesNothingUnderTheEarlierKey(t *testing.T) {
	earlier, later := newKey(t), newKey(t)
	e := sealedSample(t, earlier)
	history := []store.Event{{Reply: "in the clear"}, {Reply: e.SealText("no"), Error: e.SealText("refused"), URL: e.SealText("https://a/b")}}
	resealed := Reseal(ringOf(later, earlier), ledger.WholeRecord{Record: e.ToRecord(), History: slices.Clone(history)})
	opened, err := FromRecord(ringOf(later), resealed.Record)
	if err != nil || opened.Notification.Body != "paid" || opened.lastError() != e.Error || len(resealed.Texts) != 5 {
		t.Fatalf("%+v, %v, %d texts", opened, err, len(resealed.Texts))
	}
	if diff := cmp.Diff(e.PresentHistory(history), opened.PresentHistory(resealed.History)); diff != "" {
		t.Error(diff)
	}
	if Reseal(ringOf(later, earlier), resealed.WholeRecord).Changed() || Reseal(ringOf(earlier), resealed.WholeRecord).MissingKey != later.ID() {
		t.Error("it changes what needs no change, or does not name a missing key")
	}
}
