package store

// Redis's side of the archive: which database it is, what waits to be copied there, and what may then leave Redis.

import (
	"context"
	"time"
)

var (
	enrolScript        = newScript("enrol")
	readEndedScript    = newScript("read_ended", append(readingRecords, "archive", "stamp")...)
	noteArchivedScript = newScript("note_archived")
	moveOutScript      = newScript("move_out", append(changingRecords, "archive", "stamp", "burial")...)
	reviveScript       = newGrowingScript("revive", changingRecords...)
	reviveLostScript   = newScript("revive", changingRecords...)
)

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

// Standing answers an Enrolment.
type Standing struct {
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
func (s *Store) Enrol(ctx context.Context, enrolment Enrolment) (Standing, error) {
	return run[Standing](ctx, s, enrolScript, enrolment)
}

// EndTurn lets any instance have the turn to copy.
func (s *Store) EndTurn(ctx context.Context) error {
	return awayUnlessNil(s.client.HSet(ctx, s.prefix+"archive", "expiry", 0).Err())
}

// Ended is a whole record that is delivered, exhausted or cancelled.
type Ended struct {
	Record  Record
	History []Event
}

// EndedPage is some of the records that wait to be archived.
type EndedPage struct {
	Ended   []Ended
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
func (s *Store) ReadEnded(ctx context.Context, skip, limit int) (EndedPage, error) {
	read, err := run[struct {
		Ended []struct {
			Record   storedRecord
			Listed   int64
			Document []byte
			History  []Event
		} `msgpack:"ended"`
		Receipt Receipt `msgpack:"receipt"`
		More    bool    `msgpack:"more"`
	}](ctx, s, readEndedScript, struct {
		Skip  int `msgpack:"skip"`
		Limit int `msgpack:"limit"`
	}{skip, limit})
	page := EndedPage{Ended: make([]Ended, len(read.Ended)), Receipt: read.Receipt, More: read.More}
	for i, ended := range read.Ended {
		record := ended.Record.withDocument(ended.Document)
		if record.Finished == 0 { // a damaged record does not know
			record.Finished = ended.Listed
		}
		page.Ended[i] = Ended{Record: record, History: ended.History}
	}
	return page, err
}

// NoteArchived takes the receipts of pages that follow each other from the front of the list, once a database has committed them.
func (s *Store) NoteArchived(ctx context.Context, in Database, receipts []Receipt) error {
	_, err := run[struct{}](ctx, s, noteArchivedScript, struct {
		Database `msgpack:",inline"`
		Receipts []Receipt `msgpack:"receipts"`
	}{in, receipts})
	return err
}

// MoveOut replaces some records with tombstones that were archived at least hot ago, and reports whether to call again.
// One that has changed since is listed to be archived again. retention and passed are as in Sweep.
func (s *Store) MoveOut(ctx context.Context, hot, retention time.Duration, passed int64) (more bool, _ error) {
	result, err := run[progress](ctx, s, moveOutScript, burial{Hot: hot.Milliseconds(), Retention: retention.Milliseconds(), Passed: passed})
	return result.More, err
}

// Revival is an archived record that is to be put back in Redis.
type Revival struct {
	Ended
	// Lost says that Redis has lost the record. Any other revival is refused while Redis is out of memory.
	Lost bool
}

// Revive gives the verdict Restored; Done, if Redis has a whole record; Stale, if it has a later tombstone; or Conflict.
func (s *Store) Revive(ctx context.Context, revival Revival) (Result, error) {
	script := reviveScript
	if revival.Lost {
		script = reviveLostScript
	}
	r := newRequest(ctx, script)
	r.inputs.flags(&revival.Lost)
	r.inputs.note(r.inputs.encoder.Encode(revival.History))
	revival.Record.write(&r.inputs)
	r.attach(revival.Record.Document)
	return s.awaitVerdict(s.submit(r))
}

// ArchiveProgress says how far the copying has come.
type ArchiveProgress struct {
	Name    string `msgpack:"name"`    // of the database; empty until one is enrolled
	Waiting int    `msgpack:"waiting"` // entries in the list
	Oldest  int64  `msgpack:"oldest"`  // when the first of them was listed
	// Since is when the database was enrolled, or last found restored. Backlog was waiting then, and Copied counts from then.
	Since      int64 `msgpack:"since"`
	Backlog    int   `msgpack:"backlog"`
	Copied     int   `msgpack:"copied"`
	RestoredAt int64 `msgpack:"restored_at"`
}
