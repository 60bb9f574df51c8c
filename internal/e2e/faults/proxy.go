package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// Proxy stands between the instances and a store.
type Proxy struct {
	*toxiproxy.Proxy
	t testing.TB
}

func newProxy(t testing.TB, upstream string) Proxy {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "store", localstack.Loopback(localstack.FreePort()), upstream)
	rig.Check(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return Proxy{proxy, t}
}

// SlowLink returns an address that leads to upstream, and carries its answers at that many MiB a second on each connection.
func SlowLink(t testing.TB, upstream string, mebibytes int) string {
	proxy := newProxy(t, upstream)
	_, err := proxy.Toxics.AddToxicJson(strings.NewReader(
		fmt.Sprintf(`{"type": "bandwidth", "stream": "downstream", "attributes": {"rate": %d}}`, mebibytes<<20/1000)))
	rig.Check(t, err)
	return proxy.Listen
}

// Cut closes every connection, and refuses new ones until during returns.
func (p Proxy) Cut(during func()) {
	p.Stop()
	during()
	rig.Check(p.t, p.Start())
}

// Stall keeps back what Redial sends until during returns, and then lets it all arrive, late.
func (p Proxy) Stall(during func()) {
	p.poison(`{"type": "latency", "stream": "upstream", "attributes": {"latency": 600000}}`, during)
}

// Delay makes each answer late until during returns.
func (p Proxy) Delay(by time.Duration, during func()) {
	p.poison(fmt.Sprintf(`{"type": "latency", "stream": "downstream", "attributes": {"latency": %d}}`, by.Milliseconds()), during)
}

// DropReplies lets the store do what it is asked, and loses its answers until during returns.
func (p Proxy) DropReplies(during func()) {
	p.poison(`{"type": "timeout", "stream": "downstream"}`, during)
}

func (p Proxy) poison(toxic string, during func()) {
	_, err := p.Toxics.AddToxicJson(strings.NewReader(toxic))
	rig.Check(p.t, err)
	defer p.Toxics.ResetToxics(p.t.Context())
	during()
}
