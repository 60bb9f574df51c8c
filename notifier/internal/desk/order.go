package desk

// A bulk retry makes a predecessor pending before its successor, or the successor would find it ended and go first.
// Oldest first is not enough for that: retries overlap, and a successor may have arrived before its predecessor.

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// headsAtOnce is how many records are read together to learn their predecessors.
const headsAtOnce = 64

// laterSubject returns the subject of a record that is not on the page, and whether the run is going to retry it.
type laterSubject func(context.Context, store.Record) (subject, bool, error)

// link is a subject with the id that its record waits for, if any.
type link struct {
	subject
	predecessor string
}

// orderer reads the records of one walk, to learn their predecessors.
type orderer struct {
	loadHead func(ctx context.Context, id string) (copies.Loaded, error)
}

// ordererFor leaves the archive alone unless the filter can take what is there, so that other walks work while it is away.
func (b Bulk) ordererFor(filter wire.Filter) orderer {
	if b.Records.reachesArchive(filter) {
		return orderer{loadHead: b.Records.Copies.FindHead}
	}
	return orderer{loadHead: b.Records.Copies.LoadHead}
}

// predecessorsFirst orders a page so that each subject comes after its predecessor. One that a later page would retry is added.
func (o orderer) predecessorsFirst(ctx context.Context, page []subject, later laterSubject) (ordered []subject, _ error) {
	onPage, err := o.readLinks(ctx, page)
	if err != nil {
		return nil, err
	}
	met, placed := map[string]bool{}, map[string]bool{}
	for _, s := range page {
		var chain []link
		for id := s.id; id != "" && !met[id]; {
			met[id] = true
			next, isTaken := onPage[id]
			if !isTaken {
				next, isTaken, err = o.readLaterLink(ctx, id, later)
			}
			if err != nil {
				return nil, err
			}
			if isTaken {
				chain = append(chain, next)
			}
			id = next.predecessor
		}
		for _, next := range slices.Backward(chain) {
			if placed[next.predecessor] { // else there is none to retry, or this is where a cycle closes
				next.after = next.predecessor
			}
			ordered, placed[next.id] = append(ordered, next.subject), true
		}
	}
	return ordered, nil
}

func (o orderer) readLinks(ctx context.Context, page []subject) (map[string]link, error) {
	links := make([]link, len(page))
	var reads errgroup.Group
	reads.SetLimit(headsAtOnce)
	for i, s := range page {
		reads.Go(func() error {
			record, _, err := o.readRecord(ctx, s.id)
			links[i] = link{subject: s, predecessor: record.After}
			return err
		})
	}
	err := reads.Wait()
	byID := map[string]link{}
	for _, l := range links {
		byID[l.id] = l
	}
	return byID, err
}

// readLaterLink returns a zero link for a record that the run leaves alone.
func (o orderer) readLaterLink(ctx context.Context, id string, later laterSubject) (_ link, isTaken bool, _ error) {
	record, found, err := o.readRecord(ctx, id)
	if !found {
		return link{}, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	s, isTaken, err := later(ctx, record)
	if !isTaken {
		return link{}, false, err
	}
	return link{subject: s, predecessor: record.After}, true, err
}

// readRecord returns an error only for a store's trouble. The retry itself says what is wrong with a bad record.
func (o orderer) readRecord(ctx context.Context, id string) (_ store.Record, found bool, _ error) {
	loaded, err := o.loadHead(ctx, id)
	if failure.IsBad(err) || errors.Is(err, failure.ErrNotFound) {
		return store.Record{}, false, nil
	}
	return loaded.Entry.Record, err == nil, err
}
