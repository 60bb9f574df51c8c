package store

// This file has the forms in which records pass between Go and the scripts. Its exported functions are for Redial's internal
// packages, whose scripts take and give records too.

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/scripts"
)

// storedRecord adds the fields that only the scripts use. They start at zero.
type storedRecord struct {
	Record
	Format         int
	HeadSize       int
	Lease          string
	LeaseEnd       int64
	Interruptions  int
	Retargeted     int64
	LastMessageDue int64
	Token          string
}

// withDocument returns the record with its stored document, split into head and body.
func (r storedRecord) withDocument(document []byte) Record {
	split := min(r.HeadSize, len(document))
	r.Document = Document{Head: document[:split], Body: document[split:]}
	return r.Record
}

// fields are in the order of encode in record.lua.
func (r *storedRecord) fields(s *scripts.Sequence) {
	s.Ints(&r.Format)
	s.Texts(&r.State)
	s.Longs(&r.Epoch)
	s.Ints(&r.Step)
	s.Longs(&r.Created, &r.Due)
	s.Ints(&r.Rung, &r.Attempts)
	s.Texts(&r.Host, &r.Profile, &r.Merchant, &r.Reference, &r.Owner, &r.Digest)
	s.Ints(&r.HeadSize)
	s.Texts(&r.Outcome, &r.Error)
	s.Flags(&r.Operator)
	s.Longs(&r.Resume)
	s.Texts(&r.Held, &r.Lease)
	s.Longs(&r.LeaseEnd)
	s.Ints(&r.Interruptions)
	s.Longs(&r.Retargeted, &r.LastMessageDue, &r.Finished)
	s.Texts(&r.Token)
}

// EncodeRecord gives a request what import in record.lua takes, and the record's document. Like Store.Runner, it is not for importers.
func EncodeRecord(request *scripts.Request, r Record) {
	request.Attach(r.Head, r.Body)
	s := &request.Inputs
	s.Texts(&r.ID)
	s.Flags(&r.Queued)
	stored := storedRecord{Record: r, HeadSize: len(r.Head)}
	stored.fields(s)
	if r.After != "" || r.Erased != 0 {
		noEvent, noWait, notCaughtUp := false, 0, 0
		s.Flags(&noEvent)
		s.Ints(&noWait)
		s.Texts(&r.After)
		s.Ints(&notCaughtUp)
		s.Longs(&r.Erased)
	}
}

// read takes the stored form, whose last fields may be left out.
func (r *storedRecord) read(s *scripts.Sequence) {
	const lengthWithAfter, lengthWithErased = 30, 32
	length := s.StartOfArray()
	r.fields(s)
	if length >= lengthWithAfter {
		s.Skip() // the last event
		s.Skip() // the wait
		s.Texts(&r.After)
	}
	if length >= lengthWithErased {
		s.Skip() // the rung of its catch-up
		s.Longs(&r.Erased)
	}
}

// fields are in the order in which lease.lua and finish.lua take a version.
func (v *Version) fields(s *scripts.Sequence) {
	s.Texts(&v.ID, &v.Digest, &v.State)
	s.Longs(&v.Epoch)
	s.Ints(&v.Step)
}

// fields are in the order of the struct, which is the order in which an event is stored.
func (e *Event) fields(s *scripts.Sequence) {
	s.Texts(&e.Token)
	s.Ints(&e.Number)
	s.Longs(&e.At, &e.DurationMS)
	s.Texts(&e.Outcome)
	s.Ints(&e.Status)
	s.Texts(&e.RemoteIP, &e.Reply, &e.Error)
	s.Flags(&e.Operator)
	s.Texts(&e.URL, &e.Action, &e.By, &e.ReplyCharset)
	s.Flags(&e.ReplyCut, &e.CatchUp)
}

// DecodeMsgpack reads what export in record.lua writes.
func (r *storedRecord) DecodeMsgpack(decoder *msgpack.Decoder) error {
	s := scripts.Reading(decoder)
	s.StartOfArray()
	s.Texts(&r.ID)
	s.Flags(&r.Queued)
	// The stored form is read whole, so that whatever follows the known values in it cannot disturb the rest of the reply.
	inner := msgpack.GetDecoder()
	defer msgpack.PutDecoder(inner)
	inner.Reset(bytes.NewReader(s.Bytes()))
	form := scripts.Reading(inner)
	r.read(&form)
	return cmp.Or(s.Err(), form.Err())
}

// DecodeRecord reads what export in record.lua writes, and gives the record its stored document, which may be nil.
// Like Store.Runner, it is not for importers.
func DecodeRecord(exported, document []byte) (Record, error) {
	var r storedRecord
	if err := msgpack.Unmarshal(exported, &r); err != nil {
		return Record{}, &scripts.RecordError{Err: err}
	}
	return r.withDocument(document), nil
}

// AwaitResult waits for a script that answers with a verdict. Like Store.Runner, it is not for importers.
func AwaitResult(request *scripts.Request) (Result, error) {
	reply, err := request.Await()
	if err != nil {
		return Result{}, err
	}
	result, err := decodeResult(reply)
	if err != nil {
		return Result{}, &scripts.RecordError{Err: err}
	}
	return result, nil
}

// decodeResult reads what answer in record.lua writes.
func decodeResult(reply string) (result Result, _ error) {
	const lengthWithRecord = 7
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(strings.NewReader(reply))
	s := scripts.Reading(decoder)
	hasRecord := s.StartOfArray() == lengthWithRecord
	s.Texts((*string)(&result.Verdict))
	s.Longs(&result.Now, &result.Park)
	if hasRecord {
		var r storedRecord
		s.Texts(&r.ID)
		s.Flags(&r.Queued, &result.Followed)
		s.Texts(&result.OutboxEntry.Packed)
		r.read(&s)
		result.Record = r.Record
		if result.OutboxEntry.Packed != "" {
			result.OutboxEntry.Key = r.mark()
		}
	}
	return result, s.Err()
}
