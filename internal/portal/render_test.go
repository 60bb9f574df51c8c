package portal

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestARefusalSaysHowLongToWait(t *testing.T) {
	spoken := loadLanguages()
	for refusal, want := range map[*messagePage]string{errCrowded: "1", errTooManyResends: "60", errTooManyReplays: "60", errNoPage: ""} {
		w := httptest.NewRecorder()
		v := &visit{Request: httptest.NewRequest(http.MethodGet, "/", nil), w: w}
		v.chooseLanguage(spoken)
		new(Portal).fail(v, refusal)
		if got := w.Header().Get("Retry-After"); got != want || w.Code != refusal.Status {
			t.Errorf("%v gave %d with Retry-After %q, want %q", refusal, w.Code, got, want)
		}
	}
}
