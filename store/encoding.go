package store

import (
	"bytes"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// storedRecord adds the fields that only the scripts use. They start at zero.
type storedRecord struct {
	Record
	Format        int
	HeadSize      int
	Lease         string
	LeaseEnd      int64
	Interruptions int
	Retargeted    int64
	Horizon       int64
	Token         string
}

// withDocument returns the record with its stored document, split into head and body.
func (r storedRecord) withDocument(document []byte) Record {
	split := min(r.HeadSize, len(document))
	r.Document = Document{Head: document[:split], Body: document[split:]}
	return r.Record
}

// fields are in the order of encode in record.lua.
func (r *storedRecord) fields(s *sequence) {
	s.ints(&r.Format)
	s.texts(&r.State)
	s.longs(&r.Epoch)
	s.ints(&r.Step)
	s.longs(&r.Created, &r.Due)
	s.ints(&r.Rung, &r.Attempts)
	s.texts(&r.Host, &r.Profile, &r.Merchant, &r.Reference, &r.Owner, &r.Digest)
	s.ints(&r.HeadSize)
	s.texts(&r.Outcome, &r.Error)
	s.flags(&r.Operator)
	s.longs(&r.Resume)
	s.texts(&r.Held, &r.Lease)
	s.longs(&r.LeaseEnd)
	s.ints(&r.Interruptions)
	s.longs(&r.Retargeted, &r.Horizon, &r.Finished)
	s.texts(&r.Token)
}

// write gives what import in record.lua takes.
func (r *Record) write(s *sequence) {
	s.texts(&r.ID)
	s.flags(&r.Queued)
	stored := storedRecord{Record: *r, HeadSize: len(r.Head)}
	stored.fields(s)
	if r.After != "" || r.Erased != 0 {
		noEvent, noWait, notCaughtUp := false, 0, 0
		s.flags(&noEvent)
		s.ints(&noWait)
		s.texts(&r.After)
		s.ints(&notCaughtUp)
		s.longs(&r.Erased)
	}
}

// read takes the stored form, whose last fields may be left out.
func (r *storedRecord) read(s *sequence) {
	const lengthWithAfter, lengthWithErased = 30, 32
	length := s.startOfArray()
	r.fields(s)
	if length >= lengthWithAfter {
		s.note(s.decoder.Skip()) // the last event
		s.note(s.decoder.Skip()) // the wait
		s.texts(&r.After)
	}
	if length >= lengthWithErased {
		s.note(s.decoder.Skip()) // the rung of its catch-up
		s.longs(&r.Erased)
	}
}

// fields are in the order in which lease.lua and finish.lua take a version.
func (v *Version) fields(s *sequence) {
	s.texts(&v.ID, &v.Digest, &v.State)
	s.longs(&v.Epoch)
	s.ints(&v.Step)
}

// fields are in the order of the struct, which is the order in which an event is stored.
func (e *Event) fields(s *sequence) {
	s.texts(&e.Token)
	s.ints(&e.Number)
	s.longs(&e.At, &e.DurationMS)
	s.texts(&e.Outcome)
	s.ints(&e.Status)
	s.texts(&e.RemoteIP, &e.Reply, &e.Error)
	s.flags(&e.Operator)
	s.texts(&e.URL, &e.Action, &e.By, &e.ReplyCharset)
	s.flags(&e.ReplyCut, &e.CatchUp)
}

// DecodeMsgpack reads what export in record.lua writes.
func (r *storedRecord) DecodeMsgpack(decoder *msgpack.Decoder) error {
	s := sequence{decoder: decoder}
	s.startOfArray()
	s.texts(&r.ID)
	s.flags(&r.Queued)
	// The stored form is read whole, so that whatever follows the known values in it cannot disturb the rest of the reply.
	packed, err := decoder.DecodeBytes()
	s.note(err)
	s.decoder = msgpack.GetDecoder()
	defer msgpack.PutDecoder(s.decoder)
	s.decoder.Reset(bytes.NewReader(packed))
	r.read(&s)
	return s.err
}

// decodeResult reads what answer in record.lua writes.
func decodeResult(reply string) (result Result, _ error) {
	const lengthWithRecord = 7
	s := sequence{decoder: msgpack.GetDecoder()}
	defer msgpack.PutDecoder(s.decoder)
	s.decoder.Reset(strings.NewReader(reply))
	hasRecord := s.startOfArray() == lengthWithRecord
	s.texts((*string)(&result.Verdict))
	s.longs(&result.Now, &result.Park)
	if hasRecord {
		var r storedRecord
		s.texts(&r.ID)
		s.flags(&r.Queued, &result.Followed)
		s.texts(&result.Owed.Packed)
		r.read(&s)
		result.Record = r.Record
		if result.Owed.Packed != "" {
			result.Owed.Key = r.mark()
		}
	}
	return result, s.err
}
