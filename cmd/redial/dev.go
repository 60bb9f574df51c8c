package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func devCommand() *cobra.Command {
	var (
		data  string
		ports devPorts
	)
	command := &cobra.Command{Use: "dev", Short: "Serve on a private RabbitMQ and Redis, with a sample merchant", Args: cobra.NoArgs,
		Long: "Start a private RabbitMQ and Redis on loopback, serve on them and a SQLite file, and send one sample callback.\n" +
			"The config applies as it would to serve, but for the two stores and the database. The portal is on, and merchants on loopback may be called.",
		RunE: func(command *cobra.Command, _ []string) error {
			return dev(command.Context(), configSource(command), data, ports)
		}}
	cache, _ := os.UserCacheDir()
	command.Flags().StringVar(&data, "data", filepath.Join(cache, "redial", "dev"), "the `DIR` in which the servers keep their data")
	command.Flags().Uint16Var(&ports.api, "port", 0, "the `PORT` of the API and the console, on loopback (default that of http.listen, or else a free one)")
	command.Flags().Uint16Var(&ports.portal, "portal-port", 0, "the portal's `PORT` (default that of portal.listen, or 8090, or else a free one)")
	command.Flags().Uint16Var(&ports.merchant, "merchant-port", 0, "the sample merchant's `PORT` (default 8081, or else a free one)")
	command.Flags().Uint16Var(&ports.RabbitMQ, "rabbitmq-port", 0, "RabbitMQ's `PORT` (default a free one)")
	command.Flags().Uint16Var(&ports.Redis, "redis-port", 0, "Redis's `PORT` (default a free one)")
	return command
}

// devPorts are those that were asked for. Each is zero if any will do.
type devPorts struct {
	localstack.Ports
	api, portal, merchant uint16
}

// check fails on a port that is taken, before the wait for the servers.
func (p devPorts) check() error {
	for flag, port := range map[string]uint16{"port": p.api, "portal-port": p.portal, "merchant-port": p.merchant,
		"rabbitmq-port": p.RabbitMQ, "redis-port": p.Redis} {
		listener, err := net.Listen("tcp", localstack.Loopback(int(port)))
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
		defer func() { _ = listener.Close() }() // only at the end, so that a port which is given twice is taken too
	}
	return nil
}

func dev(ctx context.Context, source config.Source, data string, ports devPorts) error {
	data, err := filepath.Abs(data)
	if err != nil {
		return err
	}
	databaseURL := "sqlite:" + filepath.Join(data, "redial.db")
	source.Adjust = func(c *config.Config) { c.Engine.DatabaseURL = databaseURL }
	written, err := source.Load() // before the wait for the servers
	if err != nil {
		return err
	}
	if err := ports.check(); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // a second Ctrl-C must not leave the servers behind
	fmt.Println("Starting a private RabbitMQ and Redis in", data, "...")
	stack, err := localstack.StartWith(ctx, data, localstack.Options{Ports: ports.Ports})
	if err != nil {
		return err
	}
	defer stack.Stop()
	var on listeners
	on.api, err = listen(ports.api, written.Listen)
	if err != nil {
		return err
	}
	on.portal, err = listen(ports.portal, cmp.Or(written.PortalListen, "127.0.0.1:8090"))
	if err != nil {
		return err
	}
	source.Adjust = func(c *config.Config) {
		e := &c.Engine
		e.RabbitMQURLs, e.RedisURL, e.RedisMode, e.DatabaseURL = []string{stack.RabbitMQ.URL()}, stack.Redis.URL(), "single", databaseURL
		e.AllowNetworks = append(e.AllowNetworks, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
		if e.PortalURL == "" || e.PortalURL == config.URL(c.PortalListen, false) { // the config names no other way to it
			e.PortalURL = config.URL(on.portal.Addr().String(), false)
		}
		c.PortalListen = on.portal.Addr().String()
	}
	started, err := source.Load()
	if err != nil {
		return err
	}
	shop, err := listen(ports.merchant, "127.0.0.1:8081") // the same port each time, for what was still pending at the last stop
	if err != nil {
		return err
	}
	d, err := newDaemon(source, started)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	merchant := &http.Server{Handler: http.HandlerFunc(sampleMerchant), ReadHeaderTimeout: 10 * time.Second}
	defer func() { _ = merchant.Close() }()
	running.Go(func() { _ = merchant.Serve(shop) })
	running.Go(func() {
		introduce(ctx, d, config.URL(on.api.Addr().String(), started.Certificate != nil), "http://"+shop.Addr().String()+"/notify")
	})
	return d.run(ctx, on)
}

// listen takes the port that was asked for or, if there is none, an address. For that it falls back on a free port of loopback.
func listen(askedFor uint16, address string) (net.Listener, error) {
	if askedFor != 0 {
		return net.Listen("tcp", localstack.Loopback(int(askedFor)))
	}
	listener, refusal := net.Listen("tcp", address)
	if refusal == nil {
		return listener, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		fmt.Printf("Using %s in place of %s (%v).\n", listener.Addr(), address, refusal)
	}
	return listener, err
}

// sampleMerchant refuses each callback's first attempt.
func sampleMerchant(w http.ResponseWriter, r *http.Request) {
	id, attempt := printable(r.Header.Get("Webhook-Id")), printable(r.Header.Get("Redial-Attempt"))
	if attempt == "1" {
		fmt.Printf("merchant: refused attempt 1 of %s; it waits in the ladder's next tier\n", id)
		http.Error(w, "not this time", http.StatusInternalServerError)
		return
	}
	fmt.Printf("merchant: acknowledged attempt %s of %s\n", attempt, id)
	fmt.Fprint(w, "success")
}

// introduce says how to use the server, and sends the sample.
func introduce(ctx context.Context, d *daemon, server, notifyURL string) {
	for d.engine.Ready() != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
	dev, sample := notifier.Caller{Name: "dev"}, wire.Notification{NotifyURL: notifyURL, Merchant: "sample", Reference: "1001", Body: `{"order":1001,"paid":true}`}
	link, err := d.engine.PortalLink(ctx, dev, sample.Merchant, wire.PortalRequest{ValidFor: new(wire.Duration(24 * time.Hour))})
	if err != nil {
		d.log.Warn("the sample merchant has no link to the portal", "error", err)
	}
	if err := giveKeyIfNeeded(ctx, d, dev, sample.Merchant); err != nil {
		d.log.Warn("the sample merchant has no key, so its callbacks are held", "error", err)
	}
	token := ""
	if !d.gate.Open() {
		token = ` -H "Authorization: Bearer $REDIAL_TOKEN"`
	}
	fmt.Printf(`
Redial is ready, and Ctrl-C stops it.
  Console   %[1]s/
  Portal    %[7]s  (as the merchant "sample", for a day)
  RabbitMQ  %[2]s
  Redis     %[3]s
  Archive   %[6]s

One sample callback is on its way to a merchant that refuses every first try. To send your own:

  curl %[1]s/v1/notifications%[4]s -d '{"notify_url":"%[5]s","merchant":"sample","reference":"1002","body":{"order":1002,"paid":true}}'

`, server, d.started.Engine.RabbitMQURLs[0], d.started.Engine.RedisURL, token, notifyURL, d.started.Engine.DatabaseURL, link.URL)
	if err := d.engine.Accept(ctx, dev, sample)[0].Err; err != nil {
		d.log.Warn("the sample was not accepted", "error", err)
	}
}

// giveKeyIfNeeded lets the sample go out under a default profile that has merchant_keys.
func giveKeyIfNeeded(ctx context.Context, d *daemon, by notifier.Caller, merchant string) error {
	profile := d.started.Engine.Profiles[wire.DefaultProfile]
	if !profile.MerchantKeys {
		return nil
	}
	keys, err := d.engine.Keys(ctx, merchant)
	if err == nil && !slices.ContainsFunc(keys.Items, func(key wire.MerchantKey) bool { return key.Scheme == profile.Signing }) {
		_, err = d.engine.AddKey(ctx, by, merchant, wire.KeyRequest{Scheme: profile.Signing})
	}
	return err
}
