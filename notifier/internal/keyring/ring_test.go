package keyring

import (
	"testing"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestUnderASchemeWithOneSignatureOnlyTheNewestKeyIsInUse(t *testing.T) {
	w := newWorld(t)
	k, schemes := newKeeper(w), []string{webhook.SchemeWeChatPay, webhook.SchemeStandard}
	for _, scheme := range append(schemes, schemes...) {
		enginetest.Must(k.Add(w.Context(), "test", "shop", wire.KeyRequest{Scheme: scheme}))
	}
	var unused []bool
	for _, key := range enginetest.Must(k.Ring.List("shop", schemes)).Items {
		unused = append(unused, key.Unused)
	}
	enginetest.Equal(t, "unused, newest first", unused, []bool{false, false, false, true})
}
