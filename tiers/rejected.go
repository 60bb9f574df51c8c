package tiers

import (
	"context"
	"slices"
	"strings"
)

// maxPageBytes ends a page of rejections early, or a thousand of them could hold 64 MiB.
const maxPageBytes = 4 << 20

// RejectedQuery asks for the oldest rejected messages.
type RejectedQuery struct {
	After  string // a Key; only later ones are given
	Limit  int
	Remove bool // those that are given
}

// RejectedPage answers a RejectedQuery. It is short if its messages come to over 4 MiB.
type RejectedPage struct {
	Items []Rejection
	More  bool // there are later ones within reach
	Total int  // in the queue, before any were removed
}

// Rejections returns up to limit of the oldest rejected messages, and fewer if they come to over 4 MiB.
// They stay in their queue unless remove is set, which removes only those that are returned.
func (b *Broker) Rejections(ctx context.Context, limit int, remove bool) ([]Rejection, error) {
	page, err := b.ListRejected(ctx, RejectedQuery{Limit: limit, Remove: remove})
	return page.Items, err
}

// ListRejected returns a page in the order of the keys, whatever order the queue has. It reaches the 100,000 messages
// at the queue's head, or fewer if they come to over 512 MiB.
func (b *Broker) ListRejected(ctx context.Context, query RejectedQuery) (RejectedPage, error) {
	oldest := oldestRejections{limit: query.Limit}
	total, err := b.lookAtRejected(ctx, func(rejection seen, _ Message) {
		if rejection.Key > query.After {
			oldest.offer(rejection)
		}
	}, func() (tags []uint64) {
		for _, rejection := range oldest.kept {
			if query.Remove {
				tags = append(tags, rejection.tag)
			}
		}
		return tags
	})
	if err != nil {
		return RejectedPage{}, err
	}
	page := RejectedPage{Total: total}
	for _, rejection := range oldest.kept {
		page.Items, page.More = append(page.Items, rejection.Rejection), oldest.lastOffered > rejection.Key
	}
	return page, nil
}

// PickRejected calls use with each message that has one of the keys, whole, and removes those for which it returns true.
// After an error, any of those may or may not have been removed.
func (b *Broker) PickRejected(ctx context.Context, keys []string, use func(Rejection, Message) (remove bool)) error {
	var removed []uint64
	wanted := slices.Sorted(slices.Values(keys))
	_, err := b.lookAtRejected(ctx, func(rejection seen, message Message) {
		if _, found := slices.BinarySearch(wanted, rejection.Key); found && use(rejection.Rejection, message) {
			removed = append(removed, rejection.tag)
		}
	}, func() []uint64 { return removed })
	return err
}

// oldestRejections keeps the start of a list whose items come in any order, within a page's limits.
type oldestRejections struct {
	limit        int
	kept         []seen // in order
	bytes        int
	firstLeftOut string // the least key that did not fit
	lastOffered  string // the greatest key
}

func (o *oldestRejections) offer(rejection seen) {
	o.lastOffered = max(o.lastOffered, rejection.Key)
	if o.firstLeftOut != "" && rejection.Key > o.firstLeftOut {
		return
	}
	rejection.Start = slices.Clone(rejection.Start) // so that the rest of the body can be freed
	place, _ := slices.BinarySearchFunc(o.kept, rejection.Key, func(r seen, key string) int { return strings.Compare(r.Key, key) })
	o.kept, o.bytes = slices.Insert(o.kept, place, rejection), o.bytes+rejection.weight()
	for last := len(o.kept) - 1; last >= 0 && (last >= o.limit || o.bytes-o.kept[last].weight() >= maxPageBytes); last-- {
		o.firstLeftOut, o.bytes = o.kept[last].Key, o.bytes-o.kept[last].weight()
		o.kept = slices.Delete(o.kept, last, last+1)
	}
}

func (r Rejection) weight() int { return len(r.Start) + len(r.Reason) }
