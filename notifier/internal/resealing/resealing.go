// Package resealing seals all that is stored with the key that seals now, and says when an earlier key is no longer needed.
//
// It goes through the stores in stages, a step for each request. Redis keeps the place, so it can be stopped and taken up anywhere.
// A message in a tier cannot be reached. It is sealed again at its next hop, and the earlier keys are needed until then.
package resealing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// stepTime is about how long one step works.
const stepTime = time.Second

// Resealer takes the steps.
type Resealer struct {
	Keys    *seal.Ring
	Store   *store.Store
	Ledger  ledger.Resealing
	Outbox  ledger.Outbox
	Broker  *tiers.Broker
	Archive *archive.Archive
	Copies  *copies.Copies
	Keeper  *keyring.Keeper
	Trail   *audit.Trail
	// Instances lists the live ones that a summary names.
	Instances func(store.Summary) []wire.Instance
}

// progress is what Redis keeps between two steps.
type progress struct {
	wire.Resealing
	// Began is on Redis's clock. A record that was created some seconds later has never been under another key.
	Began int64 `json:"began"`
	// Held are the keys that every step has had. Whatever is under another may have been passed over.
	Held []string `json:"held"`
	// After is where the stage goes on.
	After store.Position `json:"after"`
	// HasAsked says that the stage has asked for the rotation of the exhausted queue.
	HasAsked bool `json:"has_asked"`
	// LastMessageDue is when the last message that may be under another key reaches a worker, which seals it again. It is zero for none.
	LastMessageDue int64 `json:"last_message_due"`
}

func progressIn(summary store.Summary, key string) (p progress, found bool) {
	found = json.Unmarshal([]byte(summary.Resealing), &p) == nil && p.Key == key
	return p, found
}

// count notes one record, row or message.
func (p *progress) count(changed bool, missingKey string) {
	p.Looked++
	if changed {
		p.Resealed++
	}
	if missingKey != "" {
		p.Unopened++
		const mostNamed = 10
		if !slices.Contains(p.MissingKeys, missingKey) && len(p.MissingKeys) < mostNamed {
			p.MissingKeys = append(p.MissingKeys, missingKey)
		}
	}
}

// Step goes on for about a second, on any instance, and says how far the resealing has come.
func (r Resealer) Step(ctx context.Context, by string, request wire.ResealRequest) (wire.Resealing, error) {
	held := r.Keys.IDs() // read once, as a reload may remove them all
	if len(held) == 0 {
		return wire.Resealing{}, fmt.Errorf("%w: sealing needs encryption.key_file", failure.ErrNotConfigured)
	}
	ctx, cancel := context.WithTimeout(ctx, 8*wait.Patience)
	defer cancel()
	summary, err := r.Store.Summary(ctx)
	if err != nil {
		return wire.Resealing{}, err
	}
	key := held[0]
	for _, instance := range r.Instances(summary) {
		// The run would finish without the merchants' keys and the rows, and their key would then count as no longer needed.
		if instance.Database != "" && !r.Archive.IsOn() {
			return wire.Resealing{}, archive.NeedsDatabase("resealing, in a namespace where another instance has a database,")
		}
		if instance.SealingKey != key {
			return wire.Resealing{Key: key, Stage: stages[0].name,
				WaitingFor: fmt.Sprintf("every instance to seal with the key %s, which must be the first in each one's key file", key)}, nil
		}
	}
	p, found := progressIn(summary, key)
	if !found || p.Stage == wire.ResealingFinished && request.Again {
		p, err = r.begin(ctx, summary, key)
		if err != nil {
			return wire.Resealing{}, err
		}
		r.Trail.Add(ctx, wire.AuditEntry{By: by, Action: "reseal", Target: key})
	}
	if err := r.advance(ctx, &p, summary); err != nil {
		return wire.Resealing{}, err
	}
	return p.Resealing, r.save(ctx, p, ledger.ResealProgress{})
}

func (r Resealer) begin(ctx context.Context, summary store.Summary, key string) (progress, error) {
	p := progress{Resealing: wire.Resealing{Key: key, Stage: stages[0].name}, Began: summary.Now, Held: r.Keys.IDs()}
	for _, count := range summary.Counts {
		p.Total += count
	}
	rejected, err := r.Broker.Depth(ctx, tiers.Rejected)
	if err != nil {
		return p, err
	}
	rows, err := r.countRows(ctx)
	if err != nil {
		return p, err
	}
	p.Total += rejected + rows
	return p, r.save(ctx, p, ledger.ResealProgress{Begins: true})
}

func (r Resealer) advance(ctx context.Context, p *progress, summary store.Summary) error {
	p.WaitingFor = ""
	p.Held = slices.DeleteFunc(p.Held, func(id string) bool { return !r.Keys.Has(id) })
	for deadline := time.Now().Add(stepTime); p.WaitingFor == "" && time.Now().Before(deadline); {
		at := slices.IndexFunc(stages, func(s stage) bool { return s.name == p.Stage })
		if at < 0 {
			return nil
		}
		isDone, err := stages[at].work(step{Resealer: r, progress: p, summary: summary}, ctx)
		if err != nil {
			return err
		}
		if isDone {
			p.Stage, p.After = wire.ResealingFinished, store.Position{}
			if at+1 < len(stages) {
				p.Stage = stages[at+1].name
			}
		}
	}
	return nil
}

func (r Resealer) save(ctx context.Context, p progress, as ledger.ResealProgress) error {
	encoded, _ := json.Marshal(p) // it has only texts and numbers
	as.Key, as.Progress = p.Key, string(encoded)
	return r.Ledger.NoteProgress(ctx, as)
}
