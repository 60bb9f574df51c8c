package desk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
)

// job is what a bulk request does, and to which records. A pin keeps it as JSON.
type job struct {
	Action string        `json:"action"` // retry, cancel or erase
	Filter wire.Filter   `json:"filter"`
	To     wire.Retarget `json:"to"`
	// IsHashed says that the filter is as input.WithHashedReference gives it, and so can no longer find anything.
	IsHashed bool `json:"hashed,omitempty"`
	// Scope is that of the caller who counted. A pin's records are not checked again, so only a caller with the same may use it.
	Scope string `json:"scope,omitempty"`
}

func (j job) check() error {
	switch {
	case j.Action != actionRetry && j.To != (wire.Retarget{}):
		return &wire.InvalidError{Field: "notify_url", Reason: "only a retry takes a new target"}
	case j.Action == actionErase && !input.NamesMerchantOrReference(j.Filter):
		return &wire.InvalidError{Field: "filter", Reason: "must name a merchant or a reference (or a reference_prefix), so that nothing is erased by an oversight"}
	case j.Action != actionErase && j.Filter.State == "":
		return &wire.InvalidError{Field: "filter.state", Reason: "is required, so that nothing is changed by an oversight"}
	case j.Action == actionCancel && slices.Contains(j.Filter.States(), wire.Delivered):
		return &wire.InvalidError{Field: "filter.state", Reason: "what is delivered cannot be cancelled"}
	}
	return checkRetarget(j.To)
}

func (j job) withHashedReference() job {
	if !j.IsHashed {
		j.Filter, j.IsHashed = input.WithHashedReference(j.Filter), true
	}
	return j
}

// auditEntry names only the host of a new target, as the rest may hold a secret.
func (j job) auditEntry(caller Caller) wire.AuditEntry {
	entry := wire.AuditEntry{By: caller.Name, Action: j.Action, Target: describe(j.withHashedReference().Filter)}
	if to := cmp.Or(j.To.NotifyURL, j.To.Origin); to != "" {
		host, _ := wire.ParseHost(to)
		entry.Action, entry.Detail = actionRetarget, "to "+host
	}
	return entry
}

// describe writes a filter for people, as in `merchant="Shop 7" state=pending`.
func describe(filter wire.Filter) string {
	var pairs []string
	values := wire.Query{Filter: filter}.Values()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values.Get(name)
		if quoted := strconv.Quote(value); quoted != `"`+value+`"` || strings.Contains(value, " ") {
			value = quoted
		}
		pairs = append(pairs, name+"="+value)
	}
	return strings.Join(pairs, " ")
}

func (j job) encode() (string, error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return "", &wire.InvalidError{Field: "filter", Reason: err.Error()}
	}
	return string(encoded), nil
}

// isSame compares the two as a pin would keep them.
func (j job) isSame(kept job) bool {
	if kept.IsHashed {
		j = j.withHashedReference()
	}
	mine, _ := j.encode()
	theirs, _ := kept.encode()
	return mine == theirs
}

// sealFor returns the job as the pin of this name keeps it. It is sealed, since a new target may hold a credential.
func (j job) sealFor(keys *seal.Ring, pin string) (string, error) {
	encoded, err := j.encode()
	return keys.SealText(encoded, "pin "+pin), err
}

func openJob(keys *seal.Ring, pin, kept string) (j job, _ error) {
	encoded, err := keys.OpenText(kept, "pin "+pin)
	if err == nil {
		err = json.Unmarshal([]byte(encoded), &j)
	}
	if err != nil {
		return j, fmt.Errorf("%w: pin: cannot be read (%w), so count again", failure.ErrConflict, err)
	}
	return j, nil
}
