package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func statusCommand() *cobra.Command {
	return &cobra.Command{Use: "status", Short: "Show the counts, ladders, queues and instances", Args: cobra.NoArgs,
		RunE: remote(func(conn connection, _ []string) error {
			status, err := conn.api.Status(conn.ctx)
			return show(conn.output, status, err, printStatus)
		})}
}

func printStatus(status wire.Status) {
	counts := table{{"namespace", status.Namespace}, {"format", strconv.Itoa(max(status.Format, 1))}} // the first release reports none
	for _, state := range wire.States() {
		count := strconv.Itoa(status.Counts[state])
		if status.Archive != nil && (state == wire.Delivered || state == wire.Cancelled) {
			count += " in Redis; `redial report` counts the archive"
		}
		counts.add(string(state), count)
	}
	counts.add("held", strconv.Itoa(status.Held))
	if status.Followers > 0 {
		counts.add("held for a predecessor", strconv.Itoa(status.Followers))
	}
	if results := status.Results; results != nil {
		counts.add("results waiting", fmt.Sprintf("%d in the outbox, %d in the queue, %d for the URL", results.Outbox, results.InQueue, results.ForURL))
	}
	if archive := status.Archive; archive != nil {
		counts.add("archive", archive.Database)
		counts.add("waiting to be archived", words.ArchiveBacklog(*archive))
	}
	if encryption := status.Encryption; encryption != nil {
		for _, key := range encryption.Keys {
			counts.add("encryption key", key.ID+" "+words.EncryptionKeyUse(key))
		}
		if encryption.Resealing != nil {
			counts.add("resealing", words.Resealing(*encryption.Resealing))
		}
	}
	scheduled, retired := 0, 0
	for _, rung := range status.Rungs {
		scheduled, retired = scheduled+rung.Scheduled, retired+rung.Retired
	}
	counts.add("scheduled", strconv.Itoa(scheduled))
	if retired > 0 {
		counts.add("in retired tiers", strconv.Itoa(retired))
	}
	if !status.OldestPending.IsZero() {
		counts.add("oldest pending", clock(status.OldestPending))
	}
	ladders := table{{"PROFILE", "LADDER"}}
	for _, name := range slices.Sorted(maps.Keys(status.Ladders)) {
		ladders.add(name, strings.Trim(fmt.Sprint(status.Ladders[name]), "[]"))
	}
	queues := table{{"QUEUE", "DEPTH", ""}}
	for _, queue := range status.Queues {
		queues.add(queue.Name, strconv.Itoa(queue.Depth), map[bool]string{true: "retired"}[queue.Retired])
	}
	instances := table{{"INSTANCE", "VERSION", "STARTED", "CONFIG", "IN FLIGHT", "KEYS"}}
	for _, instance := range status.Instances {
		instances.add(instance.Name, instance.Version, clock(instance.StartedAt), instance.Config, strconv.Itoa(instance.InFlight), instance.Keys)
	}
	counts.print()
	for _, section := range []table{ladders, queues, instances} {
		fmt.Println()
		section.print()
	}
	for _, warning := range status.Warnings {
		fmt.Println("\nwarning:", printable(warning))
	}
}
