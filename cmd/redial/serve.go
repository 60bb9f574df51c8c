package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/api"
	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/internal/console"
	"github.com/redial-notifier/redial/internal/portal"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{Use: "serve", Short: "Run the workers, the API, the console and the portal", Args: cobra.NoArgs,
		Long: "Run the workers, the API, the console and, if portal.listen is set, the merchants' portal.\n" +
			"Changes to the config and its files apply within three seconds, or on SIGHUP.",
		RunE: func(command *cobra.Command, _ []string) error {
			source := configSource(command)
			started, err := source.Load()
			if err != nil {
				return err
			}
			var on listeners
			on.api, err = net.Listen("tcp", started.Listen)
			if err != nil {
				return fmt.Errorf("http.listen: %w", err)
			}
			if started.PortalListen != "" {
				on.portal, err = net.Listen("tcp", started.PortalListen)
				if err != nil {
					return fmt.Errorf("portal.listen: %w", err)
				}
			}
			d, err := newDaemon(source, started)
			if err != nil {
				return err
			}
			return d.run(command.Context(), on)
		}}
}

// listeners are a daemon's ports.
type listeners struct {
	api    net.Listener
	portal net.Listener // nil if the instance serves none
}

// daemon is a serving process.
type daemon struct {
	source      config.Source
	started     *config.Config
	log         *slog.Logger
	level       slog.LevelVar
	engine      *notifier.Notifier
	gate        *access.Gate
	api         *api.Server
	portal      *portal.Portal
	portalPort  *api.Port // nil if the instance serves no portal
	certificate atomic.Pointer[tls.Certificate]
	flushTraces func()
}

func newDaemon(source config.Source, started *config.Config) (_ *daemon, err error) {
	d := &daemon{source: source, started: started, gate: access.NewGate(started.Methods)}
	d.log = newLogger(&d.level, started.LogJSON)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	options := started.Engine
	options.Version, options.Logger, options.Metrics = currentVersion(), d.log, registry
	options.Tracing, d.flushTraces, err = newTracing(started.TracingEndpoint, d.log)
	if err != nil {
		return nil, err
	}
	d.engine, err = notifier.New(options)
	if err != nil {
		return nil, err
	}
	openFiles, err := descriptorLimit()
	if err != nil {
		return nil, err
	}
	descriptors := planDescriptors(openFiles, options.Concurrency)
	if descriptors.warning != "" {
		d.log.Warn(descriptors.warning)
	}
	webhook.LimitConnections(descriptors.merchants)
	d.portal = portal.New(d.engine.Backstage(), d.log)
	if started.PortalListen != "" {
		d.portalPort = api.NewPagesPort(d.portal, portal.MaxFormBytes, descriptors.setAsideForPortal())
	}
	d.api = api.New(api.Options{Engine: d.engine, Gate: d.gate, Console: console.New(d.engine, d.gate),
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), MaxFormBytes: console.MaxFormBytes,
		MaxConnections: descriptors.clients, BytesInHand: budget.Split(bytesInHand(started)).API})
	d.adopt(started)
	return d, nil
}

// adopt puts in force the parts of a config that are not the engine's.
func (d *daemon) adopt(next *config.Config) {
	d.level.Set(next.LogLevel)
	d.gate.Set(next.Methods)
	d.portal.SetURL(next.Engine.PortalURL)
	d.api.SetMaxRequestBytes(next.MaxRequestBytes)
	limitMemory(memoryLimit(bytesInHand(d.started), next.MaxRequestBytes, d.started.Engine.Concurrency))
	if next.Certificate != nil {
		d.certificate.Store(next.Certificate)
	}
	for _, warning := range next.Warnings {
		d.log.Warn(warning)
	}
}

// run serves until ctx ends. The API stops first, so that what it is accepting still reaches both stores.
func (d *daemon) run(ctx context.Context, on listeners) error {
	defer d.flushTraces()
	// The heap is so small that it would be collected dozens of times a second. This is never touched, so it is never resident.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { d.engine.Run(working) })
	running.Go(func() { d.follow(working, hangups) })
	running.Go(func() { d.shareEndedSessions(working) })

	err := d.serve(ctx, on)
	stopWorking()
	running.Wait()
	d.log.Info("stopped")
	return err
}

func (d *daemon) serve(ctx context.Context, on listeners) error {
	var secure *tls.Config
	if d.started.Certificate != nil {
		secure = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return d.certificate.Load(), nil }}
	}
	d.log.Info("listening", "url", config.URL(on.api.Addr().String(), secure != nil), "version", currentVersion())
	cancelNotice := context.AfterFunc(ctx, func() { d.log.Info("stopping once the requests in flight have finished") })
	defer cancelNotice()
	errorLog := slog.NewLogLogger(d.log.Handler(), slog.LevelDebug)
	ports, serving := errgroup.WithContext(ctx)
	ports.Go(func() error { return d.api.Serve(serving, on.api, secure, errorLog) })
	if on.portal != nil {
		d.log.Info("serving the portal", "address", on.portal.Addr().String(), "url", d.started.Engine.PortalURL)
		ports.Go(func() error { return d.portalPort.Serve(serving, on.portal, nil, errorLog) })
	}
	return ports.Wait()
}

// shareEndedSessions keeps this instance's list whole while nobody uses its console, for when Redis is away or loses its own.
func (d *daemon) shareEndedSessions(ctx context.Context) {
	for tick := time.Tick(2 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = d.gate.ShareEnded(ctx, d.engine.Backstage()) // the engine logs an outage, and the next tick tries again
		}
	}
}

func (d *daemon) follow(ctx context.Context, hangups <-chan os.Signal) {
	follower := config.Follower{Source: d.source, Started: d.started,
		Apply: func(next *config.Config) error {
			err := d.engine.Reconfigure(ctx, next.Engine)
			if err == nil {
				d.adopt(next)
			}
			return err
		},
		Report: func(problem error) {
			d.auditReload(ctx, problem)
			if problem == nil {
				d.engine.SetConfigProblem("")
				d.log.Info("config reloaded")
			} else {
				d.engine.SetConfigProblem(problem.Error())
				d.log.Warn("the config is not wholly in force", "problem", problem)
			}
		}}
	follower.Run(ctx, hangups)
}

// auditReload leaves out what the problem was, since that may quote the file. The log has it.
func (d *daemon) auditReload(ctx context.Context, problem error) {
	machine, _ := os.Hostname()
	entry := wire.AuditEntry{By: "redial:config", Action: "reload", Target: d.source.Path + " on " + machine, Detail: "applied"}
	switch {
	case errors.Is(problem, config.ErrNotApplied):
		entry.Detail = "not applied"
	case problem != nil:
		entry.Detail = "applied, but a part needs a restart"
	}
	d.engine.Backstage().AddToAudit(ctx, entry)
}
