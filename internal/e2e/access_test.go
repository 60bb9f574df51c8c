package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// withTokens starts an instance with a token for each role, named after it, and a second producer's.
func withTokens(t *testing.T, config string) *rig.Redial {
	t.Parallel()
	return giveTokens(rig.New(t, ""), config).Start()
}

func giveTokens(r *rig.Redial, config string) *rig.Redial {
	for name, role := range map[string]string{"producer": "producer", "rival": "producer", "viewer": "viewer", "support": "support", "operator": "operator"} {
		config += fmt.Sprintf("\n[[tokens]]\nname = %q\nrole = %q\ntoken_file = %q", name, role, name)
		r.Write(name, secretOf(name)+"\n")
	}
	r.Write("config.toml", config)
	r.API = r.Client(secretOf("operator"))
	return r
}

func secretOf(name string) string { return "the-secret-of-" + name }

func TestAProducerSeesOnlyItsOwnAndActionsCarryTheTokensName(t *testing.T) {
	r := withTokens(t, ladder("1h"))
	rival := r.Client(secretOf("rival"))
	record, err := r.Client(secretOf("producer")).Send(t.Context(), wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	rig.Check(t, err)
	_, getErr := rival.Get(t.Context(), record.ID)
	_, cancelErr := rival.Cancel(t.Context(), record.ID)
	page, err := rival.List(t.Context(), wire.Query{})
	if !errors.Is(getErr, client.ErrNotFound) || !errors.Is(cancelErr, client.ErrNotFound) || err != nil || len(page.Items) > 0 {
		t.Errorf("the rival got %v, %v, %v, %v", getErr, cancelErr, page, err)
	}
	contains(t, fail(t, r, "cancel", record.ID), "Authorization")
	run(t, r, "cancel", record.ID, "--token", secretOf("operator"))
	record = r.Reaches(record.ID, wire.Cancelled)
	if record.SubmittedBy != "producer" || record.History[0].By != "operator" {
		t.Errorf("%+v", record)
	}

	r.Reload("viewer", "a-new-secret-for-the-viewer")
	call(t, r, "GET /v1/status", "", "Authorization: Bearer "+secretOf("viewer")).expect(t, http.StatusUnauthorized)
	call(t, r, "GET /v1/status", "", "Authorization: bearer a-new-secret-for-the-viewer", "Host: redial.example").expect(t, http.StatusOK)
	lacks(t, r.Log(), "secret-")
}

func TestWithoutTokensOnlyThisMachineIsServed(t *testing.T) {
	r := start(t, ladder("0s"))
	call(t, r, "GET /v1/status", "", "Host: localhost:8080").expect(t, http.StatusOK)
	call(t, r, "GET /v1/status", "", "Host: rebound.example").expect(t, http.StatusForbidden, "Host: ")
	call(t, r, "GET /", "", "Host: rebound.example").expect(t, http.StatusForbidden)
	call(t, r, "POST /v1/hosts/a/pause", "", "Origin: https://page.example").expect(t, http.StatusForbidden, "cross-origin")
	call(t, r, "POST /v1/hosts/a/pause", "", "Sec-Fetch-Site: cross-site").expect(t, http.StatusForbidden, "cross-origin")
	wide := r.Sibling("")
	wide.Env["REDIAL_HTTP_LISTEN"] = "0.0.0.0:0"
	contains(t, fail(t, wide, "config", "check"), "beyond loopback")
}

// loopbackCertificate borrows the pair that httptest serves with.
func loopbackCertificate(t *testing.T) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", server.Certificate().Raw), encode("PRIVATE KEY", private)
}

func TestTLSServesTheAPIAndReachesAMerchantWithItsOwnCA(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s")+"[http]\ncert_file = 'cert'\nkey_file = 'key'\n"+
		"[profiles.bank]\nhttps_only = true\nca_file = 'cert'\nclient_cert_file = 'cert'\nclient_key_file = 'key'")
	certificate, key := loopbackCertificate(t)
	r.Write("cert", certificate)
	r.Write("key", key)
	bank := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	bank.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	bank.StartTLS()
	defer bank.Close()

	var err error
	r.Process, err = localstack.Spawn(r.Command("serve"), filepath.Join(r.Dir, "log"))
	rig.Check(t, err)
	rig.Eventually(t, "it is ready", func() bool { output, _ := r.Command("ready").Output(); return bytes.Equal(output, []byte("ready\n")) })
	r.API, err = client.New(strings.Replace(r.URL, "http:", "https:", 1), client.Options{HTTPClient: bank.Client()})
	rig.Check(t, err)
	r.Reaches(r.Send(wire.Notification{NotifyURL: bank.URL, Profile: "bank"}), wire.Delivered)
	if record := r.Reaches(r.Send(wire.Notification{NotifyURL: bank.URL}), wire.Exhausted); record.Outcome != wire.OutcomeTLS {
		t.Errorf("without the CA: %+v", record)
	}
	if _, err := r.API.Send(t.Context(), wire.Notification{NotifyURL: "http://127.0.0.1:1/", Profile: "bank"}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("plain HTTP under https_only: %v", err)
	}
}
