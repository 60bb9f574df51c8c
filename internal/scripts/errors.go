package scripts

import "errors"

// AwayError means that Redis did not answer, or refused every caller alike. The same call may succeed later.
type AwayError struct{ Err error }

func (e *AwayError) Error() string { return "Redis: " + e.Err.Error() }
func (e *AwayError) Unwrap() error { return e.Err }

// RecordError means that one record cannot be read. Redis is well, and repeating the call will not help.
type RecordError struct{ Err error }

func (e *RecordError) Error() string { return "Redis: " + e.Err.Error() }
func (e *RecordError) Unwrap() error { return e.Err }

// ErrNewerFormat is the cause of a RecordError about a record that only a later release can read.
var ErrNewerFormat = errors.New("the record was written by a newer Redial")

// AwayUnlessNil wraps the error of a command that was sent without a script.
func AwayUnlessNil(err error) error {
	if err != nil {
		return &AwayError{err}
	}
	return nil
}
