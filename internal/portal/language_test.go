package portal

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func idsIn(t *testing.T, l *language) (ids []string) {
	name := "messages/" + l.Tag + ".toml"
	content, _ := files.ReadFile(name)
	file, err := i18n.ParseMessageFileBytes(content, name, map[string]i18n.UnmarshalFunc{"toml": toml.Unmarshal})
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range file.Messages {
		ids = append(ids, message.ID)
	}
	slices.Sort(ids)
	return ids
}

// usedIDs are those that the templates and the Go files name, and those that they put together.
func usedIDs() (ids []string) {
	ids = []string{"language", "why.acknowledged.title"}
	names, _ := fs.Glob(files, "templates/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		for _, found := range regexp.MustCompile(`\{\{(?:t|count) "([^"]+)"`).FindAllSubmatch(content, -1) {
			ids = append(ids, string(found[1]))
		}
	}
	explained := []string{"page.signed_out"}
	for _, err := range []error{errNoPage, errCrowded, errOtherMerchant, errTooManyResends, errTooManyReplays,
		backstage.ErrNoSession, notifier.ErrNotFound, &wire.InvalidError{}, fs.ErrClosed} {
		explained = append(explained, "page."+explain(err).Message)
	}
	for _, outcome := range append(wire.Outcomes()[1:], "of a later release") {
		for status := range 600 {
			explained = append(explained, explanationID(outcome, status))
		}
		for _, state := range wire.States() {
			ids = append(ids, "state."+stateName(wire.Record{State: state, Outcome: outcome}), "state."+stateName(wire.Record{State: state}))
		}
	}
	for _, start := range explained {
		ids = append(ids, start+".title", start+".text")
	}
	for name := range noticeTones {
		ids = append(ids, "notice."+name)
	}
	for _, scheme := range webhook.Schemes() {
		ids = append(ids, "scheme."+scheme)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestEachLanguageHasExactlyTheMessagesThatAreUsed(t *testing.T) {
	spoken := loadLanguages()
	for _, l := range spoken.all {
		if diff := cmp.Diff(usedIDs(), idsIn(t, l)); diff != "" {
			t.Errorf("%s (-used +in the file):\n%s", l.Tag, diff)
		}
	}
	for count, want := range map[int]string{1: "1 attempt", 1200: "1,200 attempts"} {
		if got, err := spoken.all[0].count("callback.attempt_count", count); got != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestTheSwitchComesBeforeItsCookieAndThatBeforeTheBrowser(t *testing.T) {
	for _, c := range []struct{ browser, cookie, query, want string }{
		{"", "", "", "en"},
		{"fr, de;q=0.5", "", "", "en"},
		{"zh-CN,zh;q=0.9,en;q=0.8", "", "", "zh-Hans"},
		{"zh", "", "", "zh-Hans"},
		{"zh-TW", "", "", "zh-Hans"},
		{"ja, zh;q=0.5", "", "", "zh-Hans"},
		{"en-US,zh;q=0.5", "", "", "en"},
		{"not a language!", "", "", "en"},
		{"zh-CN", "en", "", "en"},
		{"en", "en", "zh-CN", "zh-Hans"},
		{"zh-CN", "", "%3Cb%3E", "zh-Hans"},
	} {
		request, answer := httptest.NewRequest(http.MethodGet, "/?lang="+c.query, nil), httptest.NewRecorder()
		request.Header = http.Header{"Accept-Language": {c.browser}, "Cookie": {languageCookie + "=" + c.cookie}}
		v := &visit{Request: request, w: answer}
		v.chooseLanguage(loadLanguages())
		isKept := strings.HasPrefix(answer.Header().Get("Set-Cookie"), languageCookie+"="+c.want+";")
		if v.language.Tag != c.want || isKept != (c.query != "") {
			t.Errorf("%+v gave %s, and kept it: %v", c, v.language.Tag, isKept)
		}
	}
}
