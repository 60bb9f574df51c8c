package store

import (
	"bytes"
	"errors"
	"fmt"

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

func stored(record Record) *storedRecord {
	return &storedRecord{Record: record, HeadSize: len(record.Head)}
}

// values are in the order of encode in record.lua. An array costs Redis much less than a map.
func (r *storedRecord) values() []any {
	return []any{&r.Format, &r.State, &r.Epoch, &r.Step, &r.Created, &r.Due, &r.Rung, &r.Attempts, &r.Host, &r.Profile,
		&r.Merchant, &r.Reference, &r.Owner, &r.Digest, &r.HeadSize, &r.Outcome, &r.Error, &r.Operator, &r.Resume, &r.Held,
		&r.Lease, &r.LeaseEnd, &r.Interruptions, &r.Retargeted, &r.Horizon, &r.Finished, &r.Token}
}

// EncodeMsgpack writes what import in record.lua reads.
func (r *storedRecord) EncodeMsgpack(encoder *msgpack.Encoder) error {
	return errors.Join(encoder.EncodeArrayLen(3), encoder.EncodeMulti(r.ID, r.Queued, r.values()))
}

// DecodeMsgpack reads what export in record.lua writes. The values come as they are stored, packed in a string.
func (r *storedRecord) DecodeMsgpack(decoder *msgpack.Decoder) error {
	_, err := decoder.DecodeArrayLen()
	err = errors.Join(err, decoder.DecodeMulti(&r.ID, &r.Queued))
	// The string is read whole, so that whatever follows the known values in it cannot disturb the rest of the reply.
	packed, stringErr := decoder.DecodeBytes()
	fields := msgpack.GetDecoder()
	defer msgpack.PutDecoder(fields)
	fields.Reset(bytes.NewReader(packed))
	_, arrayErr := fields.DecodeArrayLen()
	return errors.Join(err, stringErr, arrayErr, fields.DecodeMulti(r.values()...))
}

// mark is the version's name while it is unqueued, as in record.lua.
func (v Version) mark() string { return fmt.Sprintf("%d %d %s %s", v.Epoch, v.Step, v.State, v.ID) }

// answer is a Result as the scripts give it.
type answer struct {
	Verdict Verdict      `msgpack:"verdict"`
	Record  storedRecord `msgpack:"record"`
	Now     int64        `msgpack:"now"`
	Park    int64        `msgpack:"park"`
}

func result(a answer, err error) (Result, error) {
	return Result{Verdict: a.Verdict, Record: a.Record.Record, Now: a.Now, Park: a.Park}, err
}
