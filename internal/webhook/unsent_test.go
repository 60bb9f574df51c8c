package webhook

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

func dialError(errno syscall.Errno) error {
	return &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", errno)}
}

// expectUnsent makes the attempt, and checks that it is put down to a trouble of ours with these words.
func expectUnsent(t *testing.T, sender *Sender, notifyURL, words string) {
	t.Helper()
	if got := expect(t, sender, post(t, notifyURL), wire.OutcomeInterrupted, words); !got.Unsent {
		t.Errorf("%s: %q is not marked as unsent", notifyURL, got.Error)
	}
}

// expectRungUsed makes the attempt, and checks that it fails as the merchant's.
func expectRungUsed(t *testing.T, sender *Sender, notifyURL string, outcome wire.Outcome, words string) {
	t.Helper()
	if got := expect(t, sender, post(t, notifyURL), outcome, words); got.Unsent {
		t.Errorf("%s: %q is marked as unsent", notifyURL, got.Error)
	}
}

func TestOnlyAShortageOfOursCountsAsOne(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		errno     syscall.Errno
		hasSource bool
		want      string
	}{
		{syscall.EMFILE, false, "file descriptors"}, {syscall.ENFILE, false, "file descriptors"},
		{syscall.ENOBUFS, false, "network buffers"}, {syscall.ENOMEM, false, "memory"},
		{syscall.EADDRINUSE, false, "local ports"}, {syscall.EADDRNOTAVAIL, true, "local ports"},
		{syscall.EADDRNOTAVAIL, false, ""}, // an IPv6-only merchant, and a machine without IPv6
		{syscall.EAFNOSUPPORT, true, ""}, {syscall.ENETUNREACH, true, ""}, {syscall.EHOSTUNREACH, true, ""},
		{syscall.ECONNREFUSED, true, ""}, {syscall.ECONNRESET, true, ""}, {syscall.ETIMEDOUT, true, ""},
	} {
		var got string
		if shortage := shortageIn(dialError(c.errno), "", func(string) bool { return c.hasSource }); shortage != nil {
			got = shortage.of
		}
		if got != c.want {
			t.Errorf("%v, with a source address %t: short of %q, want %q", c.errno, c.hasSource, got, c.want)
		}
	}
	if !machineHasSourceFor(refusing(t)) {
		t.Error("the machine is said to have no address from which to reach its own loopback")
	}
}

func TestShortageIsReadFromTheTextOfALookupsErrorButNotFromItsName(t *testing.T) {
	t.Parallel()
	if got := ownTrouble(&net.DNSError{Err: syscall.EMFILE.Error(), Name: "shop.test"}); !strings.Contains(got, "file descriptors") {
		t.Errorf("got %q, want a shortage of descriptors", got)
	}
	if got := ownTrouble(&net.DNSError{Err: "no such host", Name: syscall.EMFILE.Error()}); got != "" {
		t.Errorf("got %q, want no trouble of ours", got)
	}
}

// It cannot be parallel, as it replaces the resolver's way to open a socket.
func TestShortageThatALookupReportsAsNoSuchHostIsStillOurs(t *testing.T) {
	dial := net.DefaultResolver.Dial
	resolver := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = resolver })
	proxy := newMock(t, replies(200, ""))
	for _, network := range []Network{loopback, through(proxy.URL, loopback)} {
		var sockets atomic.Int32
		net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if sockets.Add(1)%2 == 1 { // every other socket opens, so the lookup does get an answer
				return nil, dialError(syscall.EMFILE)
			}
			return dial(ctx, network, address)
		}}
		sender := patient(t, network, any2xx)
		expectUnsent(t, sender, "http://unknown.test", "short of file descriptors")
	}
	proxy.take(t, 0)
	net.DefaultResolver = resolver
	expectRungUsed(t, patient(t, loopback, any2xx), "http://unknown.test", wire.OutcomeDNS, "no such host")
}

// The limit belongs to the whole process, so the test runs itself again in a child.
func TestRequestIsUnsentWhileTheProcessHasNoDescriptorLeft(t *testing.T) {
	const inChild = "REDIAL_TEST_LOWER_DESCRIPTOR_LIMIT"
	if os.Getenv(inChild) == "" {
		t.Parallel()
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Fatalf("the child: %v\n%s", err, output)
		}
		return
	}
	merchant, sender := newMock(t, replies(http.StatusOK, "")), patient(t, loopback, any2xx)
	expect(t, sender, post(t, "http://unknown.test"), wire.OutcomeDNS, "no such host") // Go reads the resolver's files now
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	expectUnsent(t, sender, merchant.URL, "Redial's machine is short of file descriptors")
	expectUnsent(t, sender, merchant.named(), "Redial's machine is short of file descriptors")
	merchant.take(t, 0)

	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	expect(t, sender, post(t, merchant.named()), acknowledged, "")
}

// socksProxy reads a client's greeting and answers it with these bytes.
func socksProxy(t *testing.T, answer ...byte) string {
	return "socks5://" + listen(t, func(conn net.Conn) {
		_, _ = io.CopyN(io.Discard, conn, 3)
		_, _ = conn.Write(answer)
		staysSilent(conn)
	})
}

func TestProxyThatIsAwayOrRefusesOurCredentialsLeavesTheRequestUnsent(t *testing.T) {
	t.Parallel()
	untrusted := unstartedMock(t, replies(200, ""))
	untrusted.StartTLS()
	for proxy, words := range map[string]string{
		"http://" + refusing(t):          "its egress proxy: connect: connection refused",
		"socks5://" + refusing(t):        "its egress proxy: connect: connection refused",
		"http://proxy.test":              "its egress proxy: no such host",
		untrusted.URL:                    "its egress proxy: tls: failed to verify",
		newMock(t, replies(407, "")).URL: "refused its credentials",
		socksProxy(t, 5, 0xff):           "refused its credentials",
	} {
		expectUnsent(t, patient(t, through(proxy, Network{}), any2xx), "https://unknown.test", words)
	}
	for _, proxy := range []string{"http://silent.test", "https://" + listen(t, staysSilent)} {
		expectUnsent(t, NewSender(through(proxy, loopback), time.Second, any2xx), "https://"+refusing(t), "its egress proxy: timed out after 1s")
	}
}

func TestMerchantsFaultBehindAProxyUsesARung(t *testing.T) {
	t.Parallel()
	const hostUnreachable = 4
	for _, c := range []struct {
		proxy, notifyURL string
		outcome          wire.Outcome
		words            string
	}{
		{newMock(t, replies(403, "")).URL, "https://unknown.test", wire.OutcomeConnect, "egress proxy did not connect to the host: HTTP 403 Forbidden"},
		{newMock(t, replies(502, "")).URL, "https://unknown.test", wire.OutcomeConnect, "HTTP 502"},
		{newMock(t, replies(407, "")).URL, "http://unknown.test", wire.OutcomeStatus, "HTTP 407"},
		{socksProxy(t, 5, 0, 5, hostUnreachable, 0, 1), "http://unknown.test", wire.OutcomeConnect, "host unreachable"},
	} {
		expectRungUsed(t, patient(t, through(c.proxy, Network{}), any2xx), c.notifyURL, c.outcome, c.words)
	}
	// A proxy is silent while it waits for a hung merchant, and a merchant's name server may be silent too.
	sender := NewSender(through("http://"+listen(t, staysSilent), Network{}), time.Second, any2xx)
	expectRungUsed(t, sender, "https://unknown.test", wire.OutcomeTimeout, "timed out")
	expectRungUsed(t, sender, "https://silent.test", wire.OutcomeTimeout, "timed out")
}
