package database

// A row's details and each event of its history are MessagePack arrays. New fields go at the end:
// an array that is shorter than its list of fields leaves the rest zero, and what a longer one has besides is passed over.

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/store"
)

// detailsOf lists the fields of a record that no query looks at.
func detailsOf(r *store.Record) []any {
	return []any{&r.Digest, &r.Epoch, &r.Step, &r.Due, &r.Rung, &r.Attempts, &r.Profile, &r.Owner, &r.Outcome, &r.Error, &r.After, &r.Operator, &r.Resume,
		&r.Erased}
}

func fieldsOf(e *store.Event) []any {
	return []any{&e.Token, &e.Number, &e.At, &e.DurationMS, &e.Outcome, &e.Status, &e.RemoteIP, &e.Reply, &e.Error, &e.Operator,
		&e.URL, &e.Action, &e.By, &e.ReplyCharset, &e.ReplyCut, &e.CatchUp}
}

func packDetails(r store.Record) []byte { return pack(detailsOf(&r)) }

func packHistory(events []store.Event) []byte {
	arrays := make([]any, len(events))
	for i := range events {
		arrays[i] = fieldsOf(&events[i])
	}
	return pack(arrays)
}

func pack(array []any) []byte {
	var packed bytes.Buffer
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&packed)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(array); err != nil {
		panic(err) // it holds only numbers, flags and strings
	}
	return packed.Bytes()
}

func unpackDetails(packed []byte, into *store.Record) error {
	return readArray(msgpack.NewDecoder(bytes.NewReader(packed)), detailsOf(into))
}

// unpackHistory returns the events up to any that is damaged.
func unpackHistory(packed []byte) (events []store.Event) {
	decoder := msgpack.NewDecoder(bytes.NewReader(packed))
	count, _ := decoder.DecodeArrayLen() // which is zero after an error
	for range count {
		var event store.Event
		if readArray(decoder, fieldsOf(&event)) != nil {
			break
		}
		events = append(events, event)
	}
	return events
}

func readArray(decoder *msgpack.Decoder, fields []any) error {
	length, err := decoder.DecodeArrayLen()
	for i := 0; i < length && err == nil; i++ {
		if i < len(fields) {
			err = decoder.Decode(fields[i])
		} else {
			err = decoder.Skip()
		}
	}
	return err
}
