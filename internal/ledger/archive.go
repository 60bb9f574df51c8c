package ledger

import (
	"context"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	enrolScript        = scripts.New(files, "enrol")
	readEndedScript    = scripts.NewRead(files, "read_ended", append(scripts.ReadingRecords, "archive", "stamp")...)
	noteArchivedScript = scripts.New(files, "note_archived")
	moveOutScript      = scripts.New(files, "move_out", append(scripts.ChangingRecords, "archive", "stamp", "burial")...)
)

// Archive is Redis's side of the archive: which database it is, what waits to be copied there, and what may then leave Redis.
type Archive struct{ runner *scripts.Runner }

// Database describes one that an instance has.
type Database struct {
	Identity string `msgpack:"identity"` // is made with the archive, and stays the same wherever that is moved
	Commits  int64  `msgpack:"commits"`  // only rises, unless the database loses data
	Name     string `msgpack:"name"`     // says where it is, and so tells copies apart
}

// Enrolment offers a database as the namespace's archive.
type Enrolment struct {
	Database   `msgpack:",inline"`
	MayBeFirst bool   `msgpack:"may_be_first"` // it becomes the archive if the namespace has none
	Adopt      bool   `msgpack:"adopt"`        // it becomes the archive in place of any other
	Instance   string `msgpack:"instance"`     // if set, this one asks for the turn to copy, which lasts five seconds
}

// EnrolResult answers an Enrolment.
type EnrolResult struct {
	Now     int64  `msgpack:"now"`
	Foreign bool   `msgpack:"foreign"` // the namespace's archive is another
	Name    string `msgpack:"name"`    // of that other one
	// Lacks is set if a foreign one has the archive's identity. It is a count of commits that the archive has reached, and it has not.
	Lacks   int64 `msgpack:"lacks"`
	HasTurn bool  `msgpack:"has_turn"`
	// WasRestored says that the database lacks commits that it once had. What is still whole in Redis will be copied again.
	WasRestored bool `msgpack:"was_restored"`
}

// Enrol says whether a database is the namespace's archive.
func (a Archive) Enrol(ctx context.Context, enrolment Enrolment) (EnrolResult, error) {
	return scripts.Run[EnrolResult](ctx, a.runner, enrolScript, enrolment)
}

// EndTurn lets any instance have the turn to copy.
func (a Archive) EndTurn(ctx context.Context) error {
	return scripts.AwayUnlessNil(a.runner.Client.HSet(ctx, a.runner.Prefix+"archive", "expiry", 0).Err())
}

// EndedPage is some of the records that wait to be archived.
type EndedPage struct {
	Records []WholeRecord
	Receipt Receipt
	More    bool
}

// Receipt stands for the entries of an EndedPage in the list of those that wait.
type Receipt struct {
	Taken   int    `msgpack:"taken"` // also counts those that needed no copy
	First   string `msgpack:"first"`
	Last    string `msgpack:"last"`
	Stamped string `msgpack:"stamped"`
}

// ReadEnded passes over some entries of the list, and returns the next: up to limit and at most 250, in about a megabyte unless one is larger.
func (a Archive) ReadEnded(ctx context.Context, skip, limit int) (EndedPage, error) {
	read, err := scripts.Run[struct {
		Ended []struct {
			Record   msgpack.RawMessage
			Listed   int64
			Document []byte
			History  []store.Event
		} `msgpack:"ended"`
		Receipt Receipt `msgpack:"receipt"`
		More    bool    `msgpack:"more"`
	}](ctx, a.runner, readEndedScript, struct {
		Skip  int `msgpack:"skip"`
		Limit int `msgpack:"limit"`
	}{skip, limit})
	if err != nil {
		return EndedPage{}, err
	}
	page := EndedPage{Records: make([]WholeRecord, len(read.Ended)), Receipt: read.Receipt, More: read.More}
	for i, ended := range read.Ended {
		record, err := store.DecodeRecord(ended.Record, ended.Document)
		if err != nil {
			return EndedPage{}, err
		}
		if record.Finished == 0 { // a damaged record does not know
			record.Finished = ended.Listed
		}
		page.Records[i] = WholeRecord{Record: record, History: ended.History}
	}
	return page, nil
}

// NoteArchived takes the receipts of pages that follow each other from the front of the list, once a database has committed them.
func (a Archive) NoteArchived(ctx context.Context, in Database, receipts []Receipt) error {
	_, err := scripts.Run[struct{}](ctx, a.runner, noteArchivedScript, struct {
		Database `msgpack:",inline"`
		Receipts []Receipt `msgpack:"receipts"`
	}{in, receipts})
	return err
}

// MoveOut replaces some records with tombstones that were archived at least hot ago, and reports whether to call again.
// One that has changed since is listed to be archived again. retention and passed are as in Store.Sweep.
func (a Archive) MoveOut(ctx context.Context, hot, retention time.Duration, passed int64) (more bool, _ error) {
	result, err := scripts.Run[scripts.Progress](ctx, a.runner, moveOutScript, struct {
		Hot       int64 `msgpack:"hot"`
		Retention int64 `msgpack:"retention"`
		Passed    int64 `msgpack:"passed"`
	}{hot.Milliseconds(), retention.Milliseconds(), passed})
	return result.More, err
}
