package store

import (
	"context"
	"slices"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	hostsScript     = scripts.New(files, "hosts", "recency")
	hostNamesScript = scripts.New(files, "host_names")
)

// hostsStep is how many hosts one script describes, so that Redis is never busy for long.
const hostsStep = 250

// Host is a host's counters.
type Host struct {
	Host             string `msgpack:"host"`
	Pending          int    `msgpack:"pending"`
	Held             int    `msgpack:"held"`
	Exhausted        int    `msgpack:"exhausted"`
	FailuresPerMille int    `msgpack:"failures_per_mille"`
	RecentFailures   int    `msgpack:"recent_failures"` // each counts half as much every two minutes
	FailedLast       bool   `msgpack:"failed_last"`     // there was a failure among its latest attempts
	Error            string `msgpack:"error"`
	ErrorAt          int64  `msgpack:"error_at"`
	Paused           bool   `msgpack:"paused"`
	PauseBy          string `msgpack:"pause_by"`
	Unseen           bool   `msgpack:"unseen"` // no record names it, and no attempt at it is remembered

	// These two are zero unless every attempt since some time has failed.
	FailuresSince int64 `msgpack:"failures_since"`
	FailuresForMS int64 `msgpack:"failures_for"`

	// These three are zero unless it is catching up.
	BackAt    int64 `msgpack:"back_at"`
	CaughtUp  int   `msgpack:"caught_up"`   // the records that have been given their extra attempt
	ToCatchUp int   `msgpack:"to_catch_up"` // the pending records that are still to be looked at
}

// Hosts describes one host or, given "", all of HostNames.
func (s *Store) Hosts(ctx context.Context, only string) ([]Host, error) {
	if only != "" {
		return s.DescribeHosts(ctx, []string{only})
	}
	names, err := s.HostNames(ctx)
	if err != nil {
		return nil, err
	}
	return s.DescribeHosts(ctx, names)
}

// HostNames returns, in order, every host that is paused, is failing or has a pending or exhausted record, and the thousand last called.
func (s *Store) HostNames(ctx context.Context) (names []string, _ error) {
	const startAndEnd = "0"
	for _, set := range []string{"paused", "held", "causes", "lines", "active", "failing"} {
		for cursor, more := startAndEnd, true; more; more = cursor != startAndEnd {
			part, err := scripts.Run[struct {
				Names  []string `msgpack:"names"`
				Cursor string   `msgpack:"cursor"`
			}](ctx, s.runner, hostNamesScript, map[string]string{"set": set, "cursor": cursor})
			if err != nil {
				return nil, err
			}
			names, cursor = append(names, part.Names...), part.Cursor
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// DescribeHosts returns the counters of each host, in the same order.
func (s *Store) DescribeHosts(ctx context.Context, names []string) (hosts []Host, _ error) {
	for some := range slices.Chunk(names, hostsStep) {
		described, err := scripts.Run[struct {
			Hosts []Host `msgpack:"hosts"`
		}](ctx, s.runner, hostsScript, some)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, described.Hosts...)
	}
	return hosts, nil
}
