package webhook

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// rawMerchant answers each request with these bytes, and then closes the connection or keeps it for the next.
func rawMerchant(t *testing.T, raw string, keepsAlive bool) (address string, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	return listen(t, func(conn net.Conn) {
		for reader := bufio.NewReader(conn); ; {
			request, err := http.ReadRequest(reader)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, request.Body)
			requests.Add(1)
			_, _ = io.WriteString(conn, raw)
			if !keepsAlive {
				return
			}
		}
	}), requests
}

func compressed[Writer io.WriteCloser](newWriter func(io.Writer) Writer, text string) string {
	var packed bytes.Buffer
	writer := newWriter(&packed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.String()
}

// encoded is the end of a reply's head, and a body that is rightly framed.
func encoded(encoding, body string) string {
	return fmt.Sprintf("Content-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", encoding, len(body), body)
}

var zipped = compressed(gzip.NewWriter, "success")

// bodies follow the status line of a reply. Under a rule that asks for "success", each fails with these words, or passes if there are none.
var bodies = map[string]struct{ raw, words string }{
	"ended by closing":           {"\r\nsuccess", ""},
	"with bare line feeds":       {"Content-Length: 7\n\nsuccess", ""},
	"with its length twice":      {"Content-Length: 7\r\nContent-Length: 7\r\n\r\nsuccess", ""},
	"chunked, with a length too": {"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nsuccess\r\n0\r\n\r\n", ""},
	"with an uncounted newline":  {"Content-Length: 7\r\n\r\nsuccess\n", ""},
	"in gzip":                    {encoded("gzip", zipped), ""},
	"in x-gzip":                  {encoded("X-GZIP", zipped), ""},
	"with a charset as encoding": {encoded("UTF-8", "success"), ""},

	"shorter than its length": {"Content-Length: 9\r\n\r\nsuccess", "after 7 of the 9 bytes that its Content-Length declares"},
	"longer than its length":  {"Content-Length: 7\r\n\r\n\ufeffsuccess", "longer than its Content-Length of 7"},
	"with a length of zero":   {"Content-Length: 0\r\n\r\nsuccess", "longer than its Content-Length of 0"},
	"with a word as length":   {"Content-Length: seven\r\n\r\nsuccess", `bad Content-Length "seven"`},
	"with a negative length":  {"Content-Length: -1\r\n\r\nsuccess", "Content-Length"},
	"with an empty length":    {"Content-Length:\r\n\r\nsuccess", "Content-Length"},
	"with a list as length":   {"Content-Length: 7, 7\r\n\r\nsuccess", "Content-Length"},
	"with two lengths":        {"content-length: 7\r\nContent-Length: 9\r\n\r\nsuccess", "Content-Length"},
	"not chunked as declared": {"Transfer-Encoding: chunked\r\n\r\nsuccess\r\n", "chunked"},
	"with no last chunk":      {"Transfer-Encoding: chunked\r\n\r\n7\r\nsuccess\r\n", "chunked"},
	"with a wrong chunk size": {"Transfer-Encoding: chunked\r\n\r\n5\r\nsuccess\r\n0\r\n\r\n", "chunked"},
	"declared chunked twice":  {"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nsuccess\r\n0\r\n\r\n", "transfer encoding"},
	"sent as identity":        {"Transfer-Encoding: identity\r\n\r\nsuccess", `transfer encoding: "identity"`},
	"with a length to follow": {"Transfer-Encoding: chunked\r\nTrailer: Content-Length\r\n\r\n7\r\nsuccess\r\n0\r\n\r\n", "trailer"},

	"not gzip as declared":    {encoded("gzip", "success, as plain text"), "not the gzip that its Content-Encoding declares"},
	"in gzip that is cut":     {encoded("gzip", zipped[:len(zipped)-6]), "not the gzip"},
	"in gzip with a bad sum":  {encoded("gzip", zipped[:len(zipped)-8]+"12345678"), "checksum"},
	"in gzip and then output": {encoded("gzip", zipped+"\n<!-- 12 ms -->"), "not the gzip"},
	"in undeclared gzip":      {"\r\n" + zipped, "gzip that its Content-Encoding does not declare"},
	"in gzip twice":           {encoded("gzip", compressed(gzip.NewWriter, zipped)), "gzip that its Content-Encoding does not declare"},
	"in unrequested deflate":  {encoded("deflate", compressed(zlib.NewWriter, "success")), `Content-Encoding is "deflate"`},
}

func TestFramingAndEncodingCountOnlyUnderARuleOnTheBody(t *testing.T) {
	t.Parallel()
	for name, body := range bodies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			accepts, requests := rawMerchant(t, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n"+body.raw, false)
			expect(t, patient(t, loopback, any2xx), post(t, "http://"+accepts), acknowledged, "")
			outcome := badReply
			if body.words == "" {
				outcome = acknowledged
			}
			if got := expect(t, patient(t, loopback, word), post(t, "http://"+accepts), outcome, body.words); got.Status != 200 || requests.Load() != 2 {
				t.Errorf("two attempts made %d requests, and the second recorded the status %d", requests.Load(), got.Status)
			}
			busy, _ := rawMerchant(t, "HTTP/1.1 503 Busy\r\nRetry-After: 9\r\n"+body.raw, false)
			if got := expect(t, patient(t, loopback, word), post(t, "http://"+busy), badStatus, "HTTP 503"); got.RetryAfter != 9*time.Second {
				t.Errorf("Retry-After was read as %v", got.RetryAfter)
			}
		})
	}
}

func TestFramingIsForgivenOverTLSToo(t *testing.T) {
	t.Parallel()
	merchant := unstartedMock(t, stallsAfter("HTTP/1.1 200 OK\r\n"+bodies["declared chunked twice"].raw))
	merchant.StartTLS()
	for _, network := range []Network{trusting(merchant), through(newMock(t, tunnelsTo(t, merchant)).URL, trusting(merchant))} {
		if got := expect(t, patient(t, network, any2xx), post(t, merchant.URL), acknowledged, ""); !strings.Contains(string(got.Reply), "success") {
			t.Errorf("the history would have %q", got.Reply)
		}
		merchant.take(t, 1)
	}
}

// The sender's timeout is a minute, so waiting for the body would end in a timeout.
func TestBodyThatDoesNotMatterIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule    AckRule
		raw     string
		outcome wire.Outcome
	}{
		{any2xx, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nsuccess", acknowledged},
		{word, "HTTP/1.1 500 Oops\r\nContent-Length: 9\r\n\r\nsuccess", badStatus},
		{word, "HTTP/1.1 500 Oops\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nsuccess\r\n", badStatus},
		{any2xx, "HTTP/1.1 500 Oops\r\n\r\nsuccess", badStatus},
	} {
		left := make(chan struct{})
		merchant := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			stallsAfter(c.raw)(w, r)
			close(left)
		})
		got := expect(t, patient(t, loopback, c.rule), post(t, merchant.URL), c.outcome, "")
		if string(got.Reply) != "success" || !got.ReplyCut {
			t.Errorf("%q was recorded as %+v", c.raw, got)
		}
		<-left
	}
}

// Hanging up on such a merchant could abort its work, and then nothing would try again.
func TestMerchantThatSendsItsStatusAndWorksOnIsWaitedForAndCanTimeOut(t *testing.T) {
	t.Parallel()
	for _, length := range []string{"", "7"} {
		merchant := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if length != "" {
				w.Header().Set("Content-Length", length)
			}
			_ = http.NewResponseController(w).Flush()
			select {
			case <-time.After(2 * bodyPatience): // its work
				_, _ = io.WriteString(w, "success")
			case <-r.Context().Done():
			}
		})
		if got := expect(t, patient(t, loopback, any2xx), post(t, merchant.URL), acknowledged, ""); string(got.Reply) != "success" {
			t.Errorf("with the length %q, the merchant was cut off: %+v", length, got)
		}
	}
	unfinished := newMock(t, stallsAfter("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nworking\r\n"))
	expectTimeout(t, any2xx, unfinished.URL, "after 7 bytes of its chunked Transfer-Encoding")
}

func TestBodyThatTheRuleNeedsAndNeverComesIsATimeoutThatNamesItsLength(t *testing.T) {
	t.Parallel()
	merchant := newMock(t, stallsAfter("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nsuccess"))
	expectTimeout(t, word, merchant.URL, "after 7 of the 9 bytes that its Content-Length declares")
}

func TestBytesPastOneReplysLengthCostNoOtherNotificationAnAttemptOrARepeat(t *testing.T) {
	t.Parallel()
	address, requests := rawMerchant(t, "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n\ufeffsuccess", true)
	sender := patient(t, loopback, any2xx)
	const workers, each = 16, 40
	var sending sync.WaitGroup
	for range workers {
		sending.Go(func() {
			for range each {
				expect(t, sender, post(t, "http://"+address), acknowledged, "")
			}
		})
	}
	sending.Wait()
	if requests.Load() != workers*each {
		t.Errorf("%d attempts made %d requests", workers*each, requests.Load())
	}
}

func TestMalformedReplyOnAKeptAliveConnectionGetsNoSecondTry(t *testing.T) {
	t.Parallel()
	merchant, sender := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pay" {
			stallsAfter("Warning: x\r\nHTTP/1.1 200 OK\r\n\r\n")(w, r)
		}
	}), patient(t, loopback, any2xx)
	expect(t, sender, post(t, merchant.URL), acknowledged, "")
	expect(t, sender, post(t, merchant.URL+"/pay"), wire.OutcomeConnect, "malformed reply")
	merchant.take(t, 2)
}

func TestHeadThatIsNotHTTPIsCalledMalformed(t *testing.T) {
	t.Parallel()
	for raw, words := range map[string]string{
		"HTTP/1.1 200 OK\r\nbuild 42\r\nContent-Length: 0\r\n\r\n": "build 42",
		"HTTP/1.1 200 OK\r\n X-A: b\r\n\r\n":                       "X-A",
		"HTTP/1.1 200 OK\r\nX-A: \x01\r\n\r\n":                     "X-A",
		"HTTP/1.1 OK\r\n\r\n":                                      `"OK"`,
		"Warning: headers already sent\r\nHTTP/1.1 200 OK\r\n\r\n": "headers",
		"success": "success",
		"HTTP/1.1 200 OK\r\nX-A: " + strings.Repeat("a", 70<<10) + "\r\n\r\n": "headers exceeded",
	} {
		address, requests := rawMerchant(t, raw, false)
		got := expect(t, patient(t, loopback, any2xx), post(t, "http://"+address), wire.OutcomeConnect, words)
		if !strings.HasPrefix(got.Error, "malformed reply: ") || strings.Contains(got.Error, "broke") || requests.Load() != 1 {
			t.Errorf("%.40q gave %q, after %d requests", raw, got.Error, requests.Load())
		}
	}
	cut, _ := rawMerchant(t, "HTTP/1.1 200 OK\r\nServer: a\r\n", false)
	expect(t, patient(t, loopback, any2xx), post(t, "http://"+cut), wire.OutcomeConnect, "the connection broke while reading the reply")
}

func TestReplyThatComesBeforeTheRequestIsCalledMalformed(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{})
	address := listen(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "220 mail.shop.test ESMTP\r\n")
		staysSilent(conn)
		close(hungUp)
	})
	// The greeting and the request race, so the request is held back until the greeting has won.
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { <-hungUp }})
	got := patient(t, loopback, any2xx).Send(ctx, post(t, "http://"+address))
	if want := "malformed reply: the server sent it before it had the request"; got.Outcome != wire.OutcomeConnect || got.Error != want {
		t.Errorf("got %s %q, want connect with %q", got.Outcome, got.Error, want)
	}
}

func TestReplyIsCappedAfterDecompression(t *testing.T) {
	t.Parallel()
	padded := func(size int) string { // the word, and space up to size
		return newMock(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, err := io.WriteString(zipped, "success")
			for left := size - len("success"); left > 0 && err == nil; left -= maxReply {
				_, _ = io.WriteString(zipped, strings.Repeat(" ", min(left, maxReply)))
				err = errors.Join(zipped.Flush(), http.NewResponseController(w).Flush())
			}
			_ = zipped.Close()
		}).URL
	}
	expect(t, patient(t, loopback, word), post(t, padded(64<<10)), acknowledged, "")
	expect(t, patient(t, loopback, word), post(t, padded(64<<10+1)), badReply, "longer than 64 KiB")
	expect(t, patient(t, loopback, word), post(t, padded(math.MaxInt)), badReply, "longer than 64 KiB")
	if got := expect(t, patient(t, loopback, any2xx), post(t, padded(math.MaxInt)), acknowledged, ""); len(got.Reply) != 1024 {
		t.Errorf("kept %d bytes of the reply, want 1024", len(got.Reply))
	}
}

func TestLongReplyIsKeptInPartAndSaysSoAndItsConnectionIsKept(t *testing.T) {
	t.Parallel()
	for size, cut := range map[int]bool{0: false, 1024: false, 1025: true, 3000: true} {
		merchant, sender := newMock(t, replies(500, strings.Repeat("a", size))), patient(t, loopback, any2xx)
		for range 2 {
			if got := expect(t, sender, post(t, merchant.URL), badStatus, ""); len(got.Reply) != min(size, 1024) || got.ReplyCut != cut {
				t.Errorf("of %d bytes, %d were kept, and cut is %t", size, len(got.Reply), got.ReplyCut)
			}
		}
		if got := merchant.take(t, 2); got[0].connection != got[1].connection {
			t.Errorf("a reply of %d bytes cost its connection", size)
		}
	}
}

func TestReplyIsReadInTheCharsetThatItDeclares(t *testing.T) {
	t.Parallel()
	const signatureInGBK, successInGBK = "\xc7\xa9\xc3\xfb", "\xb3\xc9\xb9\xa6"
	chinese := AckRule{Status: any2xx.Status, Body: []string{"成功"}}
	for _, c := range []struct {
		rule                     AckRule
		contentType, reply, kept string
		outcome                  wire.Outcome
		words                    string
	}{
		{word, "text/html; charset=GBK", signatureInGBK, "gbk", badReply, `the reply was "签名"`},
		{word, "text/html", signatureInGBK, "", badReply, `the reply was "\xC7\xA9\xC3\xFB"`},
		{word, "text/html; charset=klingon", signatureInGBK, "", badReply, `"\xC7\xA9\xC3\xFB"`},
		{word, "text/html; charset=utf-8", strings.Repeat("签", 81), "", badReply, `签"…, where`},
		{word, "text/plain; charset=utf-16", "\xfe\xff\x00s\x00u\x00c\x00c\x00e\x00s\x00s", "utf-16", acknowledged, ""},
		{chinese, `text/plain;charset="gb2312"`, successInGBK, "gb2312", acknowledged, ""},
		{chinese, "text/plain", successInGBK, "", badReply, `"\xB3\xC9\xB9\xA6"`},
		{chinese, "text/plain; charset=ISO-8859-1", "\ufeff成功", "iso-8859-1", acknowledged, ""}, // Tomcat's default label, on UTF-8
		{inJSON, "application/json; charset=gbk", `{"code":"` + signatureInGBK + `"}`, "gbk", badReply, `code was "签名"`},
		{inXML, "text/xml; charset=gbk", "<?xml version='1.0' encoding='GBK'?><r><return_code>" + signatureInGBK + "</return_code></r>", "gbk", badReply, `was "签名"`},
	} {
		merchant := newMock(t, replies(200, c.reply, "Content-Type", c.contentType))
		if got := expect(t, patient(t, loopback, c.rule), post(t, merchant.URL), c.outcome, c.words); string(got.Reply) != c.reply || got.ReplyCharset != c.kept {
			t.Errorf("%q as %s was kept as %q in %q", c.reply, c.contentType, got.Reply, got.ReplyCharset)
		}
	}
}

func TestRetryAfterIsReadAsSecondsOrADate(t *testing.T) {
	t.Parallel()
	later := time.Now().Add(48 * time.Hour)
	for _, c := range []struct {
		status      int
		value       string
		least, most time.Duration
	}{
		{429, "120", 2 * time.Minute, 2 * time.Minute},
		{429, "3.5", 4 * time.Second, 4 * time.Second},
		{429, "3.0", 3 * time.Second, 3 * time.Second},
		{429, ".001", time.Second, time.Second},
		{503, later.UTC().Format(http.TimeFormat), 47 * time.Hour, 48 * time.Hour},
		{503, later.UTC().Format(time.RFC1123), 47 * time.Hour, 48 * time.Hour},
		{503, later.In(time.FixedZone("", 8*3600)).Format(time.RFC1123Z), 47 * time.Hour, 48 * time.Hour},
		{503, later.Format(time.RFC3339Nano), 47 * time.Hour, 48 * time.Hour},
		{503, "99999999999999999999", wire.MaxDelay, math.MaxInt64},
		{503, "Wed, 21 Oct 2015 07:28:00 GMT", 0, 0},
		{503, "-5", 0, 0},
		{503, "NaN", 0, 0},
		{503, "Infinity", 0, 0},
		{429, "soon", 0, 0},
		{500, "120", 0, 0},
	} {
		merchant := newMock(t, replies(c.status, "", "Retry-After", c.value))
		if got := expect(t, patient(t, loopback, any2xx), post(t, merchant.URL), badStatus, "").RetryAfter; got < c.least || got > c.most {
			t.Errorf("%d with %q: got %v, want %v to %v", c.status, c.value, got, c.least, c.most)
		}
		merchant.take(t, 1)
	}
}
