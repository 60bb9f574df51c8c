package store

import (
	"cmp"

	"github.com/vmihailenco/msgpack/v5"
)

// sequence writes or reads MessagePack values one after another, with no names. The scripts that every notification meets
// take their inputs so, as a map costs Redis a tenth of their time. One list of a type's fields serves both directions.
type sequence struct {
	encoder *msgpack.Encoder // nil while it reads
	decoder *msgpack.Decoder
	err     error // the first
}

func (s *sequence) note(err error) { s.err = cmp.Or(s.err, err) }

func (s *sequence) texts(fields ...*string) {
	pass(s, fields, (*msgpack.Encoder).EncodeString, (*msgpack.Decoder).DecodeString)
}

func (s *sequence) flags(fields ...*bool) {
	pass(s, fields, (*msgpack.Encoder).EncodeBool, (*msgpack.Decoder).DecodeBool)
}

func (s *sequence) longs(fields ...*int64) {
	pass(s, fields, (*msgpack.Encoder).EncodeInt, (*msgpack.Decoder).DecodeInt64)
}

func (s *sequence) ints(fields ...*int) {
	pass(s, fields, func(e *msgpack.Encoder, value int) error { return e.EncodeInt(int64(value)) }, (*msgpack.Decoder).DecodeInt)
}

func (s *sequence) floats(fields ...*float64) {
	pass(s, fields, (*msgpack.Encoder).EncodeFloat64, (*msgpack.Decoder).DecodeFloat64)
}

func pass[Value any](s *sequence, fields []*Value, write func(*msgpack.Encoder, Value) error, read func(*msgpack.Decoder) (Value, error)) {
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

// startOfArray reads past an array's length, so that its elements come next.
func (s *sequence) startOfArray() (length int) {
	length, err := s.decoder.DecodeArrayLen()
	s.note(err)
	return length
}
