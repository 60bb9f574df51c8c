package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/internal/config"
)

const (
	// ownDescriptors are kept for the stores, the config's files, the log and tracing.
	ownDescriptors = 128
	// descriptorsPerAttempt covers a lookup, which asks for IPv4 and IPv6 addresses at once, and a dial that tries both.
	descriptorsPerAttempt = 2
	// maxClients bounds the memory of connections' buffers, however many descriptors there are.
	maxClients = 2048
	// fewestConnections is the least that clients, and merchants too, should have.
	fewestConnections = 64
)

// descriptorPlan divides the process's file descriptors, so that clients cannot take those that attempts need.
type descriptorPlan struct {
	clients   int    // connections to the API and the console
	merchants int    // connections to merchants, in use or kept alive
	warning   string // set if the limit is too low for the concurrency
}

func planDescriptors(limit, concurrency int) descriptorPlan {
	reserved := ownDescriptors + descriptorsPerAttempt*concurrency
	// Clients and merchants share what is left. With too low a limit they still get a little, or nothing would work.
	each := max((limit-reserved)/2, limit/8, 1)
	plan := descriptorPlan{clients: min(each, maxClients), merchants: min(each, 3*concurrency)}
	if needed := reserved + 2*max(concurrency, fewestConnections); limit < needed {
		plan.warning = fmt.Sprintf("the limit of %d open files is too low for a delivery.concurrency of %d, so attempts may have to wait; "+
			"raise it to at least %d (ulimit -n, or systemd's LimitNOFILE), or lower the concurrency", limit, concurrency, needed)
	}
	return plan
}

// setAsideForPortal takes the portal's connections out of the clients', and returns how many those are.
func (p *descriptorPlan) setAsideForPortal() int {
	share := max(p.clients/4, 1)
	p.clients = max(p.clients-share, 1)
	return share
}

// descriptorLimit is the limit in force. Go raises it to the hard limit as the process starts.
func descriptorLimit() (int, error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 0, fmt.Errorf("reading the limit of open files: %w", err)
	}
	return int(min(limit.Cur, math.MaxInt32)), nil
}

func bytesInHand(c *config.Config) int { return cmp.Or(c.Engine.BytesInHand, budget.Default) }

// memoryLimit is the size near which Go should collect garbage early, in place of letting the heap double.
func memoryLimit(bytesInHand, requestBytes, concurrency int) int64 {
	const (
		copiesOfEachByte = 4
		// A request of the default size goes through even under the smallest budget, and needs this much with all else.
		least = 192 << 20
		// The defaults fit within the budget's own multiple. What is raised above them gets an allowance.
		usualRequestBytes, copiesOfARequest = 16 << 20, 8
		usualConcurrency, bytesPerAttempt   = 512, 256 << 10
	)
	return max(copiesOfEachByte*int64(bytesInHand), least) +
		copiesOfARequest*int64(max(requestBytes-usualRequestBytes, 0)) +
		bytesPerAttempt*int64(max(concurrency-usualConcurrency, 0))
}

// limitMemory sets Go's soft memory limit, unless the operator has.
func limitMemory(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
}
