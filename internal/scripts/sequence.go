package scripts

import (
	"cmp"

	"github.com/vmihailenco/msgpack/v5"
)

// Sequence writes or reads MessagePack values one after another, with no names. The scripts that every notification meets
// take their inputs so, as a map costs Redis a tenth of their time. One list of a type's fields serves both directions.
type Sequence struct {
	encoder *msgpack.Encoder // nil while it reads
	decoder *msgpack.Decoder
	err     error // the first
}

// Reading returns a sequence that reads from a decoder.
func Reading(decoder *msgpack.Decoder) Sequence { return Sequence{decoder: decoder} }

// Err returns the first error that the sequence has met.
func (s *Sequence) Err() error { return s.err }

func (s *Sequence) note(err error) { s.err = cmp.Or(s.err, err) }

// Texts writes or reads strings.
//
//go:noinline
func (s *Sequence) Texts(fields ...*string) {
	pass(s, fields, (*msgpack.Encoder).EncodeString, (*msgpack.Decoder).DecodeString)
}

// Flags writes or reads booleans.
//
//go:noinline
func (s *Sequence) Flags(fields ...*bool) {
	pass(s, fields, (*msgpack.Encoder).EncodeBool, (*msgpack.Decoder).DecodeBool)
}

// Longs writes or reads 64-bit integers.
//
//go:noinline
func (s *Sequence) Longs(fields ...*int64) {
	pass(s, fields, (*msgpack.Encoder).EncodeInt, (*msgpack.Decoder).DecodeInt64)
}

// Ints writes or reads integers.
//
//go:noinline
func (s *Sequence) Ints(fields ...*int) {
	pass(s, fields, func(e *msgpack.Encoder, value int) error { return e.EncodeInt(int64(value)) }, (*msgpack.Decoder).DecodeInt)
}

// Floats writes or reads floating-point numbers.
//
//go:noinline
func (s *Sequence) Floats(fields ...*float64) {
	pass(s, fields, (*msgpack.Encoder).EncodeFloat64, (*msgpack.Decoder).DecodeFloat64)
}

// pass is generic, so its callers are marked noinline. If one were inlined into another package, the compiler could not tell
// there that the fields do not escape, and would move each of them to the heap.
func pass[Value any](s *Sequence, fields []*Value, write func(*msgpack.Encoder, Value) error, read func(*msgpack.Decoder) (Value, error)) {
	for _, field := range fields {
		var err error
		if s.encoder != nil {
			err = write(s.encoder, *field)
		} else {
			*field, err = read(s.decoder)
		}
		s.note(err)
	}
}

// StartOfArray reads past an array's length, so that its elements come next.
func (s *Sequence) StartOfArray() (length int) {
	length, err := s.decoder.DecodeArrayLen()
	s.note(err)
	return length
}

// Encode writes a value of any type, such as a struct whose tags name the fields of a map.
func Encode[Value any](s *Sequence, value Value) { s.note(s.encoder.Encode(value)) }

// Skip reads past one value.
func (s *Sequence) Skip() { s.note(s.decoder.Skip()) }

// Bytes reads a string as bytes.
func (s *Sequence) Bytes() []byte {
	value, err := s.decoder.DecodeBytes()
	s.note(err)
	return value
}
