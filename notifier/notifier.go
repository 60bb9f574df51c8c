// Package notifier is Redial's engine. It accepts notifications, makes their attempts, moves them up the ladder,
// recovers from the loss of either store, and carries out what operators ask.
//
// A Notifier only builds, starts and stops the parts under internal, and forwards its methods to them.
package notifier

import (
	"context"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/deliverer"
	"github.com/redial-notifier/redial/notifier/internal/desk"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/resealing"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/upkeep"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Notifier is one instance of the engine. Any number may share a namespace.
type Notifier struct {
	options        Options // as given to New
	settings       *settings.Current
	encryptionKeys *seal.Ring
	signingKeys    *keyring.Ring // those that merchants are given through the API
	store          *store.Store
	ledger         ledger.Ledger
	broker         *tiers.Broker
	database       *database.DB // nil if there is none
	instance       *health.Instance
	// knowsPeers opens at the first heartbeat, which tells which encryption keys the other instances hold.
	knowsPeers *wait.Latch

	acceptor  *acceptor.Acceptor
	deliverer *deliverer.Deliverer
	upkeep    upkeep.Schedule
	heartbeat *upkeep.Heartbeat
	desk      desk.Desk
	resealer  resealing.Resealer
	keeper    *keyring.Keeper
	trail     *audit.Trail
}

// New checks the options and connects to nothing. The caller must then call Run, once.
func New(options Options) (*Notifier, error) {
	initial, err := options.settings()
	if err != nil {
		return nil, err
	}
	n := &Notifier{options: options, settings: &settings.Current{}, encryptionKeys: &seal.Ring{}, knowsPeers: wait.NewLatch()}
	n.signingKeys = keyring.NewRing(n.encryptionKeys, options.Logger)
	initial.KeptKeys = n.signingKeys
	n.settings.Store(initial)
	n.encryptionKeys.SetKeys(initial.EncryptionKeys)
	if err := n.openStores(); err != nil {
		return nil, err
	}
	if err := n.buildParts(); err != nil {
		n.closeStores()
		return nil, err
	}
	return n, nil
}

// Run works until ctx ends, and outlasts any trouble of the stores. It then starts nothing new,
// and returns once the attempts in flight have finished and been recorded.
func (n *Notifier) Run(ctx context.Context) {
	n.logWarnings()
	// The connections outlive the parts, which still publish and acknowledge while they stop.
	connected, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	var connections, parts sync.WaitGroup
	connections.Go(func() { n.broker.Run(connected) })
	parts.Go(func() { n.acceptor.Consumer.Run(ctx) })
	parts.Go(func() {
		if len(n.settings.Load().KeptSchemes()) > 0 { // or all that is due would first be held for want of its key
			n.keeper.Syncer.AwaitFirstRead(ctx)
		}
		n.awaitPeers(ctx)
		n.deliverer.Run(ctx)
	})
	parts.Go(func() { n.upkeep.Run(ctx) })

	<-ctx.Done()
	n.instance.NoteStopping()
	parts.Wait()
	disconnect()
	connections.Wait()
	n.trail.Close(ctx)
	n.heartbeat.Leave(ctx)
	n.closeStores()
	n.settings.Load().CloseIdleConnections()
}

// awaitPeers keeps an instance that has just started from sealing with a key that the others lack.
func (n *Notifier) awaitPeers(ctx context.Context) {
	if len(n.settings.Load().EncryptionKeys) > 0 {
		n.knowsPeers.Await(ctx)
	}
}

// Reconfigure puts new profiles and limits in force, or changes nothing and says why.
// It leaves the first group of Options as it was.
func (n *Notifier) Reconfigure(ctx context.Context, options Options) error {
	next, err := n.options.reloadedFrom(options).settings()
	if err != nil {
		return err
	}
	if n.broker.Err() == nil { // a queue that cannot be declared now is declared by its first publisher
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = upkeep.Declare(ctx, n.broker, next)
	}
	next.KeptKeys = n.signingKeys
	n.encryptionKeys.SetKeys(next.EncryptionKeys)
	n.settings.Swap(next).CloseIdleConnections()
	n.logWarnings()
	return nil
}

func (n *Notifier) logWarnings() {
	for _, warning := range n.settings.Load().Warnings {
		n.options.Logger.Warn(warning)
	}
}
