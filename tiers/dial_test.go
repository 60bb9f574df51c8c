package tiers

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/localstack"
)

// issue writes name.pem and name.key into dir. A nil authority makes the certificate sign itself.
func issue(t *testing.T, dir, name string, template x509.Certificate, authority *tls.Certificate) *tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.Subject, template.NotBefore, template.NotAfter = pkix.Name{CommonName: name}, time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if authority == nil {
		authority = &tls.Certificate{Leaf: &template, PrivateKey: key}
	}
	signed := must(x509.CreateCertificate(rand.Reader, &template, authority.Leaf, key.Public(), authority.PrivateKey))
	for suffix, block := range map[string]*pem.Block{".pem": {Type: "CERTIFICATE", Bytes: signed}, ".key": {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}} {
		if err := os.WriteFile(filepath.Join(dir, name+suffix), pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return &tls.Certificate{Leaf: must(x509.ParseCertificate(signed)), PrivateKey: key}
}

func TestEveryTLSOptionWorksWithTheFilterOnTop(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), localstack.Loopback(localstack.FreePort())
	authority := issue(t, dir, "ca", x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	issue(t, dir, "server", x509.Certificate{DNSNames: []string{"broker.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, authority)
	issue(t, dir, "guest", x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, authority)
	node := must(localstack.StartRabbitMQ(t.Context(), localstack.RabbitMQOptions{Dir: filepath.Join(dir, "node"), OneCore: true,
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
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)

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
