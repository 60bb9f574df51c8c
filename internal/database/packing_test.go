package database

import (
	"encoding/hex"
	"testing"

	"github.com/redial-notifier/redial/store"
)

// These bytes are a stored format: a later release must go on reading them.
const (
	storedDetails = "9e" + "a164" + "02" + "03" + "04" + "05" + "06" + "a170" + "a16f" + "a173" + "a165" + "a161" + "c3" + "07" + "08"
	storedEvent   = "dc0010" + "a174" + "01" + "02" + "03" + "a173" + "04" + "a169" + "a172" + "a165" + "c3" + "a175" + "a161" + "a162" + "a163" + "c3" + "c3"
)

var (
	recordOfDetails = store.Record{Version: store.Version{Digest: "d", Epoch: 2, Step: 3}, Due: 4, Rung: 5, Attempts: 6, Profile: "p", Owner: "o",
		Outcome: "s", Error: "e", After: "a", Operator: true, Resume: 7, Erased: 8}
	eventOfBytes = store.Event{Token: "t", Number: 1, At: 2, DurationMS: 3, Outcome: "s", Status: 4, RemoteIP: "i", Reply: "r", Error: "e", Operator: true,
		URL: "u", Action: "a", By: "b", ReplyCharset: "c", ReplyCut: true, CatchUp: true}
)

func TestTheStoredBytesOfDetailsAndHistoriesAreFixed(t *testing.T) {
	equal(t, "details", hex.EncodeToString(packDetails(recordOfDetails)), storedDetails)
	equal(t, "history", hex.EncodeToString(packHistory([]store.Event{eventOfBytes})), "91"+storedEvent)
	var read store.Record
	equal(t, "reading", unpackDetails(must(hex.DecodeString(storedDetails)), &read), nil)
	equal(t, "the record", read, recordOfDetails)
}

func TestAnEventWithFewerOrMoreFieldsIsRead(t *testing.T) {
	shorter, longer := "92"+"a174"+"01", "dc0011"+storedEvent[len("dc0010"):]+"9101"
	equal(t, "events", unpackHistory(must(hex.DecodeString("93"+shorter+longer+storedEvent))), []store.Event{{Token: "t", Number: 1}, eventOfBytes, eventOfBytes})
}
