package health

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

const (
	// reportIdleAfter keeps an ordinary start or reconnection out of the status.
	reportIdleAfter = 3 * time.Second
	// detachedAfter is long enough for the broker to have taken back the messages of a lost connection.
	detachedAfter = 30 * time.Second
)

var errNotConsuming = errors.New("RabbitMQ: not consuming yet")

// Instance answers for this process in /readyz, the status and the heartbeat.
type Instance struct {
	Name           string
	StartedAt      time.Time
	Settings       *settings.Current
	Keys           *seal.Ring
	Broker         *tiers.Broker
	Redis          *Redis
	Archive        *archive.Archive
	IntakeConsumer *tiers.Consumer
	ReadyConsumer  *tiers.Consumer
	Slots          *slots.Slots

	stopping      atomic.Bool
	configProblem atomic.Pointer[string]
	brokerSilent  atomic.Bool               // see ProbeBroker
	lastConsuming atomic.Pointer[time.Time] // nil until it has been seen consuming the ready queue
}

// Ready returns nil while the instance is connected to both stores and consuming, and otherwise what it waits for.
func (i *Instance) Ready() error {
	if i.stopping.Load() {
		return errors.New("stopping")
	}
	if err := errors.Join(i.Broker.Err(), i.Redis.Err()); err != nil {
		return err
	}
	// An instance whose intake is stuck still delivers, and still accepts over HTTP.
	if _, consuming := i.ReadyConsumer.Oldest(); !consuming || !i.IntakeConsumer.Started() {
		return errNotConsuming
	}
	return nil
}

// NoteStopping makes the instance unready for good.
func (i *Instance) NoteStopping() { i.stopping.Store(true) }

// SetConfigProblem says why the config file is not wholly in force. "" clears it.
func (i *Instance) SetConfigProblem(problem string) { i.configProblem.Store(&problem) }

// Describe returns the instance as the status lists it.
func (i *Instance) Describe() wire.Instance {
	current := i.Settings.Load()
	described := wire.Instance{Name: i.Name, Version: current.Version, StartedAt: i.StartedAt.UTC(),
		Config: current.Fingerprint, Keys: current.KeysFingerprint, InFlight: i.Slots.InFlight(), Database: i.Archive.Name(),
		EncryptionKeys: strings.Join(i.Keys.IDs(), " "), SealingKey: i.Keys.Sealing().ID()}
	if problem := i.Archive.Problem(); problem != nil {
		described.DatabaseProblem = problem.Error()
	}
	if problem := i.configProblem.Load(); problem != nil {
		described.ConfigProblem = *problem
	}
	if idle, _ := i.idleFor(); idle > reportIdleAfter {
		described.NotConsuming = cmp.Or(i.Broker.Err(), errNotConsuming).Error()
	}
	return described
}

// idleFor returns how long the instance has not been seen consuming the ready queue, and whether it ever was.
func (i *Instance) idleFor() (_ time.Duration, hasConsumed bool) {
	if _, consuming := i.ReadyConsumer.Oldest(); consuming {
		i.lastConsuming.Store(new(time.Now()))
		return 0, true
	}
	if last := i.lastConsuming.Load(); last != nil {
		return time.Since(*last), true
	}
	return time.Since(i.StartedAt), false
}

// Detached reports whether the instance can have no message in hand, so that the others need not wait for it to settle any.
func (i *Instance) Detached() bool {
	idle, hasConsumed := i.idleFor()
	return !hasConsumed || idle > detachedAfter
}

// TiersInUse lists the tiers that the instance may publish to. A tier may be listed twice.
func (i *Instance) TiersInUse() []time.Duration {
	return slices.Concat(i.Settings.Load().Tiers, i.Broker.HopsUsed())
}
