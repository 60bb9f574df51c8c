package desk

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// Intake accepts a submission that came over AMQP, under an id that is the same each time.
type Intake interface {
	AcceptMessage(context.Context, tiers.Message) (id string, _ error)
}

// Rejected works on the queue of messages that could not be taken as notifications. They are kept there and nowhere else.
type Rejected struct {
	Broker *tiers.Broker
	Intake Intake
	Trail  *audit.Trail
	Log    *slog.Logger
}

// List returns the oldest rejected messages after a cursor, and leaves them in their queue.
func (r Rejected) List(ctx context.Context, limit int, cursor string) (wire.List[wire.Rejected], error) {
	return r.list(ctx, tiers.RejectedQuery{After: cursor, Limit: limit})
}

// Clear removes the oldest rejected messages, whichever they are by now, and returns them.
func (r Rejected) Clear(ctx context.Context, caller Caller, limit int) (wire.List[wire.Rejected], error) {
	cleared, err := r.list(ctx, tiers.RejectedQuery{Limit: limit, Remove: true})
	if err == nil {
		r.Log.Info("action", "action", "clear rejected", "count", len(cleared.Items), "by", caller.Name)
		r.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "remove_rejected", Target: "the oldest", Count: new(len(cleared.Items))})
	}
	return cleared, err
}

func (r Rejected) list(ctx context.Context, query tiers.RejectedQuery) (wire.List[wire.Rejected], error) {
	list := wire.List[wire.Rejected]{Items: []wire.Rejected{}}
	if err := cmp.Or((wire.Query{Limit: query.Limit}).Validate(), r.Broker.Err()); err != nil {
		return list, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*wait.Patience)
	defer cancel()
	page, err := r.Broker.ListRejected(ctx, query)
	list.Total = page.Total
	for _, rejection := range page.Items {
		list.Items = append(list.Items, presentRejection(rejection))
		if page.More {
			list.NextCursor = rejection.Key
		}
	}
	return list, err
}

// Get returns one message whole, with its credentials masked.
func (r Rejected) Get(ctx context.Context, key string) (wire.Rejected, error) {
	found, err := r.whole(ctx, key)
	return presentRejection(found), err
}

// Download returns one message byte for byte, and so with any credentials.
func (r Rejected) Download(ctx context.Context, caller Caller, key string) ([]byte, error) {
	found, err := r.whole(ctx, key)
	if err != nil {
		return nil, err
	}
	if found.Unopened != nil {
		return nil, fmt.Errorf("%w: key: the message cannot be opened: %w", failure.ErrConflict, found.Unopened)
	}
	r.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "download_rejected", Target: key})
	return found.Start, nil
}

// whole returns a rejection whose Start is all of its body.
func (r Rejected) whole(ctx context.Context, key string) (found tiers.Rejection, _ error) {
	err := r.pick(ctx, []string{key}, func(_ context.Context, rejection tiers.Rejection, message tiers.Message) bool {
		found = rejection
		found.Start = message.Body
		return false
	})
	if err == nil && found.Key == "" {
		err = failure.ErrNoRejected
	}
	return found, err
}

// Remove removes the messages that have these keys, and no others.
func (r Rejected) Remove(ctx context.Context, caller Caller, keys []string) (wire.RejectedResults, error) {
	return r.decide(ctx, caller, "remove rejected", keys, func(context.Context, tiers.Rejection, tiers.Message) wire.RejectedResult {
		return wire.RejectedResult{Fate: wire.FateRemoved}
	})
}

// Resend gives messages to intake again, and removes each once it has been accepted.
func (r Rejected) Resend(ctx context.Context, caller Caller, keys []string) (wire.RejectedResults, error) {
	var trouble error // of a store; it would keep each of the others waiting too
	return r.decide(ctx, caller, "resend rejected", keys, func(ctx context.Context, rejection tiers.Rejection, message tiers.Message) wire.RejectedResult {
		if rejection.Unopened != nil {
			return wire.RejectedResult{Fate: wire.FateRefused, Error: rejection.Reason}
		}
		if trouble == nil {
			id, err := r.Intake.AcceptMessage(ctx, message)
			if err == nil {
				return wire.RejectedResult{Fate: wire.FateAccepted, ID: id}
			} else if failure.IsBad(err) {
				return wire.RejectedResult{Fate: wire.FateRefused, Error: err.Error()}
			}
			trouble = err
		}
		return wire.RejectedResult{Fate: wire.FateKept, Error: trouble.Error()}
	})
}

// decide asks for the fate of each chosen message that is still there, and removes those whose fate calls for it.
func (r Rejected) decide(ctx context.Context, caller Caller, action string, keys []string,
	fateOf func(context.Context, tiers.Rejection, tiers.Message) wire.RejectedResult) (wire.RejectedResults, error) {
	if len(keys) == 0 || len(keys) > wire.MaxBatch {
		return wire.RejectedResults{}, &wire.InvalidError{Field: "keys", Reason: fmt.Sprintf("must name from 1 to %d rejected messages", wire.MaxBatch)}
	}
	var results []wire.RejectedResult
	found := map[string]bool{}
	err := r.pick(ctx, keys, func(ctx context.Context, rejection tiers.Rejection, message tiers.Message) bool {
		result := fateOf(ctx, rejection, message)
		result.Key = rejection.Key
		results, found[rejection.Key] = append(results, result), true
		r.Log.Info("action", "action", action, "key", rejection.Key, "message_id", rejection.ID, "fate", result.Fate, "by", caller.Name)
		return result.Fate.IsDone()
	})
	r.noteDone(ctx, caller, action, results)
	if err != nil {
		return wire.RejectedResults{}, fmt.Errorf("%w; what was done is not known, and it is safe to ask again", err)
	}
	for _, key := range keys {
		if !found[key] {
			results, found[key] = append(results, wire.RejectedResult{Key: key, Fate: wire.FateGone}), true
		}
	}
	slices.SortFunc(results, func(a, b wire.RejectedResult) int { return cmp.Compare(a.Key, b.Key) })
	return wire.RejectedResults{Results: results}, nil
}

// noteDone makes one entry in the audit trail, which names the first few keys.
func (r Rejected) noteDone(ctx context.Context, caller Caller, action string, results []wire.RejectedResult) {
	var keys []string
	for _, result := range results {
		if result.Fate.IsDone() {
			keys = append(keys, result.Key)
		}
	}
	if len(keys) > 0 {
		r.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: strings.ReplaceAll(action, " ", "_"),
			Target: strings.Join(keys[:min(len(keys), sampleSize)], " "), Count: new(len(keys))})
	}
}

// pick gives use a context that ends before the look's own, so that there is time left to remove what it chose.
func (r Rejected) pick(ctx context.Context, keys []string, use func(context.Context, tiers.Rejection, tiers.Message) (remove bool)) error {
	if err := r.Broker.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*wait.Patience)
	defer cancel()
	using, stopUsing := context.WithTimeout(ctx, 3*wait.Patience)
	defer stopUsing()
	return r.Broker.PickRejected(ctx, keys, func(rejection tiers.Rejection, message tiers.Message) bool { return use(using, rejection, message) })
}

// presentRejection masks both the bytes and their text. In UTF-16 a credential shows only in the text,
// and under a wrong charset only in the bytes.
func presentRejection(rejection tiers.Rejection) wire.Rejected {
	shown := wire.Rejected{Key: rejection.Key, Reason: rejection.Reason, MessageID: rejection.ID, At: rejection.At.UTC(), Size: rejection.Size}
	masked := []byte(wire.MaskText(string(rejection.Start)))
	text, raw := stored.PresentBytes(masked, readable.Charset(rejection.ContentType), rejection.Size > len(rejection.Start))
	shown.Body = wire.MaskText(text)
	if text == "" {
		shown.BodyBase64 = raw
	}
	return shown
}
