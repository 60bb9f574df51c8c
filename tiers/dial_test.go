package tiers

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testcert"
)

func TestEveryTLSOptionWorksWithTheFilterOnTop(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), localstack.Loopback(localstack.FreePort())
	authority := testcert.NewRoot(t, "ca")
	authority.Write(dir, "ca")
	authority.Server(func(c *x509.Certificate) { c.DNSNames = []string{"broker.test"} }).Write(dir, "server")
	authority.Client("guest").Write(dir, "guest")
	node := must(localstack.StartRabbitMQ(t.Context(), localstack.RabbitMQOptions{Dir: filepath.Join(dir, "node"),
		Plugins: []string{"rabbitmq_auth_mechanism_ssl"}, Config: fmt.Sprintf(`listeners.ssl.1 = %s
ssl_options.cacertfile = %[2]s/ca.pem
ssl_options.certfile = %[2]s/server.pem
ssl_options.keyfile = %[2]s/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL`, address, dir)}))
	t.Cleanup(func() { node.Kill(); node.Stop() })
	producer := must(amqp.Dial(node.URL()))
	t.Cleanup(func() { _ = producer.Close() })
	roots := authority.Pool()

	for name, c := range map[string]struct {
		password, query, refusal string
		tls                      *tls.Config
	}{
		"Options.TLS":           {password: "guest", tls: &tls.Config{RootCAs: roots}},
		"cacertfile":            {password: "guest", query: "cacertfile=DIR/ca.pem"},
		"the server's name":     {password: "guest", query: "cacertfile=DIR/ca.pem&server_name_indication=broker.test"},
		"a client certificate":  {password: "wrong", query: "cacertfile=DIR/ca.pem&certfile=DIR/guest.pem&keyfile=DIR/guest.key&auth_mechanism=external"},
		"no client certificate": {password: "guest", query: "cacertfile=DIR/ca.pem&auth_mechanism=external", refusal: "403"},
		"another name":          {password: "guest", query: "cacertfile=DIR/ca.pem&server_name_indication=other.test", refusal: "not other.test"},
		"an unknown authority":  {password: "guest", refusal: "unknown authority"},
		"a missing file":        {password: "guest", query: "cacertfile=DIR/none.pem", refusal: "none.pem"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			url := "amqps://guest:" + c.password + "@" + address + "/%2F?" + strings.ReplaceAll(c.query, "DIR", dir)
			b := bench{t: t, ctx: ctx, outside: must(producer.Channel()), Broker: must(New(Options{Namespace: rand.Text(),
				URLs: []string{url}, TLS: c.tls, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}))}
			b.start(b.Run)
			if c.refusal != "" {
				b.eventually("it is refused with "+c.refusal, func() bool { return strings.Contains(fmt.Sprint(b.Err()), c.refusal) })
				return
			}
			b.ok(b.Await(ctx))
			b.ok(b.outside.Confirm(false))
			b.submit(amqp.Publishing{Headers: nested(maxNesting + 1), Body: []byte("deep")})
			equal(t, "body", string(b.consume(Intake)().Body), "deep")
		})
	}
}
