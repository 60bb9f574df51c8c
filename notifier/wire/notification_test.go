package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const shop = "http://shop.test/cb"

// with makes a submission of a good URL and these members.
func with(members string) string { return `{"notify_url":"` + shop + `",` + members + `}` }

// admit does what every intake does.
func admit(document string) (Notification, error) {
	n, err := Parse([]byte(document))
	if err != nil {
		return n, err
	}
	return n, n.Validate()
}

// wantRefusal checks for an *InvalidError whose text starts with want.
func wantRefusal(t *testing.T, input string, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*InvalidError](err); !ok || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("%.100s: got %v, want an InvalidError that starts %q", input, err, want)
	}
}

var accepted = map[string]Notification{
	`"body":{"b":2.50, "a":"<"}`:                  {Body: `{"b":2.50, "a":"<"}`},
	"\"body\": [1e3,\n \"\\u00e9\\ud800\"] ":      {Body: "[1e3,\n \"\\u00e9\\ud800\"]"},
	`"body":12345678901234567890.0`:               {Body: "12345678901234567890.0"},
	`"body":false`:                                {Body: "false"},
	`"body":"\u00e9\n\ud83d\ude00\ufffd\\ud800"`:  {Body: "é\n😀\ufffd\\ud800"},
	`"body":null,"body_base64":"1tA="`:            {BodyBase64: []byte{0xd6, 0xd0}},
	`"body_base64":"1t\nA"`:                       {BodyBase64: []byte{0xd6, 0xd0}},
	`"id":"aZ0_-:","reference":90071992547409931`: {ID: "aZ0_-:", Reference: "90071992547409931"},
	`"method":"PUT","profile":"shop"`:             {Method: "PUT", Profile: "shop"},
	`"method":"get","body":""`:                    {Method: "get"},
	`"headers":{"X-Shop":"7","X-None":null}`:      {Headers: map[string]string{"X-Shop": "7"}},
	`"after":1001,"start_rung":0`:                 {After: "1001", StartRung: new(0)},
	`"after":null,"start_rung":null`:              {},
	`"headers":[]`:                                {},
	`"delay":"365d"`:                              {Delay: Duration(MaxDelay)},
	`"deliver_at":"2020-01-01 08:00:00+08:00"`:    {DeliverAt: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)},
	`"deliver_at":"2020-01-01t00:00:00.5z"`:       {DeliverAt: time.Date(2020, 1, 1, 0, 0, 0, 5e8, time.UTC)},

	`"id":20241015001,"merchant":42,"profile":null`:                         {ID: "20241015001", Merchant: "42"},
	`"id":null,"headers":null,"delay":null,"deliver_at":null`:               {},
	`"body":"a=1&b=%20","content_type":"application/x-www-form-urlencoded"`: {Body: "a=1&b=%20", ContentType: "application/x-www-form-urlencoded"},
}

func TestSubmissionIsReadAsWritten(t *testing.T) {
	t.Parallel()
	for members, want := range accepted {
		want.NotifyURL = shop
		for _, document := range []string{with(members), "\ufeff" + with(members) + "\r\n"} {
			got, err := admit(document)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q: error %v, -want +got:\n%s", document, err, diff)
			}
		}
	}
}

var refused = map[string]string{
	``:                              "notification: is not valid JSON: it ends too soon",
	`{"notify_url":"x"`:             "notification: is not valid JSON: it ends too soon",
	`{"notify_url":"x",}`:           "notification: is not valid JSON",
	`{} {}`:                         "notification: is not valid JSON: more follows",
	`[]`:                            "notification: must be a JSON object",
	`{}`:                            "notify_url: is required",
	`{"notify_url":7}`:              `notify_url: must be a string, such as "https://`,
	`{"notify_url":"shop.test/cb"}`: "notify_url: the scheme is missing",

	with("\"body\":\"\xd6\xd0\""):              "notification: is not UTF-8",
	with(`"url":null`):                         `notification: unknown field "url"`,
	with(`"Body":"a"`):                         `notification: unknown field "Body"`,
	with(`"body":"a","b\u006fdy":"b"`):         `notification: repeated field "body"`,
	with(`"id":""`):                            "id: is empty",
	with(`"id":"a.b"`):                         "id: must be 1 to 128",
	with(`"id":"a\n"`):                         "id: must be 1 to 128",
	with(`"id":1.5`):                           "id: must be a string or a whole number",
	with(`"merchant":1e3`):                     "merchant: must be a string",
	with(`"body":"\ud83d!"`):                   `body: has a lone surrogate`,
	with(`"body":"","body_base64":"YQ=="`):     "body_base64: cannot be given together with body",
	with(`"body_base64":"a*"`):                 "body_base64: illegal base64",
	with(`"method":"DELETE"`):                  "method: must be POST, PUT or GET",
	with(`"method":"GET","body":{}`):           "body: cannot be sent with the method GET",
	with(`"content_type":"json"`):              "content_type: must be a media type",
	with(`"content_type":"a/b;\r\nX: y"`):      "content_type: must be a media type",
	with(`"headers":"a"`):                      "headers: must be a JSON object",
	with(`"headers":["A: 1"]`):                 `headers: must be a JSON object of strings, such as {"X-Shop"`,
	with(`"method":1`):                         `method: must be a string: "POST"`,
	with(`"delay":{"seconds":30}`):             `delay: "{\"seconds\":30}" is not a duration; write a number and a unit`,
	with(`"headers":{"A":1}`):                  `headers: "A" must be a string`,
	with(`"headers":{"A":"1\r\nB: 2"}`):        `headers: "A" has CR, LF`,
	with(`"headers":{"A\n":"1"}`):              `headers: "A\n" is not a valid header name`,
	with(`"headers":{"A":"1","A":"2"}`):        `headers: repeated field "A"`,
	with(`"headers":{"Ab":"1","aB":"2"}`):      `headers: "aB" is repeated`,
	with(`"headers":{"Cookie":"***"}`):         `headers: "Cookie" is a mask`,
	with(`"headers":{"content-type":"a/b"}`):   `headers: "content-type" is set by the field content_type`,
	with(`"after":""`):                         "after: is empty",
	with(`"after":"a b"`):                      "after: must be a notification's id",
	with(`"after":["a"]`):                      "after: must be a string or a whole number",
	with(`"id":"a","after":"a"`):               "after: is the notification's own id",
	with(`"start_rung":-1`):                    "start_rung: must be a whole number from 0",
	with(`"start_rung":1.5`):                   "start_rung: must be a whole number from 0",
	with(`"start_rung":"3"`):                   "start_rung: must be a whole number from 0",
	with(`"delay":30`):                         `delay: "30" has no unit`,
	with(`"delay":"30"`):                       `delay: "30" has no unit`,
	with(`"delay":"365d1ms"`):                  "delay: must be from 0s to 365d",
	with(`"deliver_at":1893456000`):            `deliver_at: must be a string in RFC 3339 with a time zone, such as "2030-01-01T08:00:00+08:00"`,
	with(`"deliver_at":"2030-01-01 08:00:00"`): `deliver_at: "2030-01-01 08:00:00" has no time zone`,

	with(`"deliver_at":"2020-02-30T00:00:00Z"`):              `deliver_at: "2020-02-30T00:00:00Z" is not an RFC 3339 time`,
	with(`"deliver_at":"2020-01-01T00:00:00+24:00"`):         `deliver_at: "2020-01-01T00:00:00+24:00" is not an RFC 3339 time`,
	with(`"deliver_at":"0000-01-01T00:00:00+08:00"`):         `deliver_at: "0000-01-01T00:00:00+08:00" is not an RFC 3339 time`,
	with(`"deliver_at":"9999-01-01T00:00:00Z"`):              "deliver_at: is more than 365 days away",
	with(`"delay":"1s","deliver_at":"2020-01-01T00:00:00Z"`): "deliver_at: cannot be given together with delay",
}

func TestBadSubmissionIsRefusedWithItsFieldAndCause(t *testing.T) {
	t.Parallel()
	for document, want := range refused {
		_, err := admit(document)
		wantRefusal(t, document, err, want)
	}
}

func TestHeadersOfHTTPAndRedialAreRefused(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(`Host content-length Transfer-Encoding Connection Keep-Alive TE Trailer Upgrade Expect
		Proxy-Authorization Proxy-Connection Accept-Encoding User-Agent Webhook-Id webhook-timestamp WEBHOOK-SIGNATURE Redial-Attempt`) {
		_, err := admit(with(`"headers":{"` + name + `":"x"}`))
		wantRefusal(t, name, err, `headers: "`+name+`" is set by Redial`)
	}
}

func TestValidateRefusesWhatOnlyGoCallersCanWrite(t *testing.T) {
	t.Parallel()
	for want, n := range map[string]Notification{
		"body: is not UTF-8":      {Body: "\xff"},
		"body_base64: cannot":     {Body: "a", BodyBase64: []byte("a")},
		"merchant: must be UTF-8": {Merchant: "\xff"},
		"content_type: must be":   {ContentType: "a/b; c=\xff"},
		"delay: must be from 0s":  {Delay: -1},
	} {
		n.NotifyURL = shop
		wantRefusal(t, want, n.Validate(), want)
	}
}

func TestEachLimitAdmitsItsSizeAndNoMore(t *testing.T) {
	t.Parallel()
	text := func(field, prefix, unit string) func(int) string {
		return func(size int) string {
			return with(`"` + field + `":"` + prefix + strings.Repeat(unit, size-len(prefix)) + `"`)
		}
	}
	for _, c := range []struct {
		field    string
		limit    int
		tooLarge bool
		document func(size int) string
	}{
		{"id", 128, false, text("id", "", "a")},
		{"merchant", 128, false, text("merchant", "", "商")},
		{"reference", 128, false, text("reference", "", "商")},
		{"content_type", 256, false, text("content_type", "a/", "b")},
		{"notify_url", 8192, true, func(size int) string { return `{"notify_url":"` + shop + strings.Repeat("a", size-len(shop)) + `"}` }},
		{"headers", 16384, true, func(size int) string { return with(`"headers":{"A":"` + strings.Repeat("a", size-1) + `"}`) }},
		{"headers", 64, true, func(size int) string {
			members := make([]string, size)
			for i := range members {
				members[i] = fmt.Sprintf(`"H%d":""`, i)
			}
			return with(`"headers":{` + strings.Join(members, ",") + `}`)
		}},
	} {
		if _, err := admit(c.document(c.limit)); err != nil {
			t.Errorf("%s of %d: %v", c.field, c.limit, err)
		}
		_, err := admit(c.document(c.limit + 1))
		if got, ok := errors.AsType[*InvalidError](err); !ok || got.Field != c.field || got.TooLarge != c.tooLarge {
			t.Errorf("%s over %d: got %#v, want TooLarge %t", c.field, c.limit, err, c.tooLarge)
		}
	}
}

func TestBatchIsSplitWithoutJudgingItsDocuments(t *testing.T) {
	t.Parallel()
	got, err := ParseBatch([]byte("{\"notifications\": [{\"body\": 2.50}, 7, \"\xff\"]}"))
	if diff := cmp.Diff([][]byte{[]byte(`{"body": 2.50}`), []byte("7"), []byte("\"\xff\"")}, got); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
	batchOf := func(size int) string { return `{"notifications":[{}` + strings.Repeat(",{}", size-1) + `]}` }
	if got, err := ParseBatch([]byte(batchOf(1000))); err != nil || len(got) != 1000 {
		t.Errorf("a full batch gave %d documents and %v", len(got), err)
	}
	for document, want := range map[string]string{
		batchOf(1001):          "notifications: has more than the limit of 1000",
		`{}`:                   "notifications: is required",
		`{"notifications":{}}`: "notifications: must be an array",
		`{"items":[]}`:         `batch: unknown field "items"`,
		`[]`:                   "batch: must be a JSON object",
	} {
		_, err := ParseBatch([]byte(document))
		wantRefusal(t, document, err, want)
	}
}

func TestSetBytesKeepsAnyBodyThroughJSON(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"", "a=<1>", "\xd6\xd0"} {
		n := Notification{ID: NewID(), NotifyURL: shop, Body: "old"}
		n.SetBytes([]byte(body))
		document, _ := json.Marshal(n)
		if got, err := admit(string(document)); err != nil || string(got.Bytes()) != body {
			t.Errorf("%q came back as %q, %v", body, got.Bytes(), err)
		}
	}
}

// Stored records hold these digests. If this test fails, repeating an old submission answers 409.
func TestDigestNeverChanges(t *testing.T) {
	t.Parallel()
	for want, n := range map[string]Notification{
		"85Wwn0lbOhxGEAkb9n-N": {NotifyURL: shop},
		"pJWyVUAKV_ahis-bKKwp": {NotifyURL: shop, BodyBase64: []byte{0xd6, 0xd0}, ContentType: "text/plain", Method: "PUT",
			Profile: "p", Merchant: "商", Reference: "r", Headers: map[string]string{"X-B": "2", "x-a": "1"}},
	} {
		if got := n.Digest(); got != want {
			t.Errorf("%+v: got %s, want %s", n, got, want)
		}
	}
}

func TestDigestIsEqualExactlyForTheSameContent(t *testing.T) {
	t.Parallel()
	contentOf := map[string]int{}
	for content, spellings := range [][]string{
		{with(`"body":null`), with(`"method":"post","profile":"default"`), with(`"delay":"1s"`), with(`"start_rung":3`),
			with(`"deliver_at":"2020-01-01T00:00:00Z"`), `{"notify_url":" ` + shop + ` "}`},
		{with(`"body":"a","merchant":4`), `{"merchant":"4","body_base64":"YQ==","notify_url":"` + shop + `"}`},
		{with(`"headers":{"A":"1","B":"2"}`), with(`"headers":{"b":"2","a":"1"}`)},
		{with(`"headers":{"A":"1b2"}`)}, {with(`"body":{"a":1}`)}, {with(`"body":{"a": 1}`)},
		{with(`"merchant":"a"`)}, {with(`"reference":"a"`)}, {with(`"profile":"a"`)}, {with(`"method":"PUT"`)}, {with(`"after":"a"`)},
		{with(`"content_type":"application/json"`)}, {`{"notify_url":"` + shop + `?"}`},
	} {
		for i, document := range spellings {
			n, err := admit(document)
			if other, seen := contentOf[n.Digest()]; err != nil || seen != (i > 0) || seen && other != content {
				t.Errorf("%s: error %v; digest seen before: %t, in group %d", document, err, seen, other)
			}
			contentOf[n.Digest()] = content
		}
	}
}

// What is accepted is written as JSON into queues and exports, so it must read back the same.
func FuzzParse(f *testing.F) {
	for members := range accepted {
		f.Add(with(members))
	}
	for document := range refused {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		n, err := admit(document)
		if err != nil {
			wantRefusal(t, document, err, "")
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(document, "\ufeff"))) {
			t.Fatalf("accepted %q, which is not JSON", document)
		}
		written, writeErr := json.Marshal(n)
		again, err := admit(string(written))
		if diff := cmp.Diff(n, again, cmpopts.EquateEmpty()); writeErr != nil || err != nil || diff != "" {
			t.Fatalf("%q: errors %v and %v, -first +again:\n%s", document, writeErr, err, diff)
		}
	})
}

func TestAKeyIsItsOwnIDOrElseAlwaysTheSameHash(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]string{
		"paid-1001": "paid-1001", "urn:uuid:0f_": "urn:uuid:0f_", strings.Repeat("a", 128): strings.Repeat("a", 128),
		"payment.succeeded.8": "aa7d705302b54933de4e1a49815689c674b2ba0218081d0ca15f26d6c953520b", // as sha256sum prints it
	} {
		if got := IDForKey(key); got != want {
			t.Errorf("%q gives %q, want %q", key, got, want)
		}
	}
	ids := map[string]bool{}
	for _, key := range []string{"a.b", "a/b", "a b", "a+b=", "订单", "\xff", strings.Repeat("a", 129), strings.Repeat("a", 130)} {
		id := IDForKey(key)
		if err := (Notification{ID: id, NotifyURL: shop}).Validate(); err != nil || ids[id] {
			t.Errorf("%q gives %q, which is taken or invalid: %v", key, id, err)
		}
		ids[id] = true
	}
}
