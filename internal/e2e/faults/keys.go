package faults

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// merchants is how many the load names. It shares no factor with the eight kinds of order, so each merchant gets every kind.
const merchants = 15

func merchantOf(index int) string { return "m-" + strconv.Itoa(index%merchants) }

func secretOf(merchant string) string {
	key := sha256.Sum256([]byte(merchant))
	return "whsec_" + base64.StdEncoding.EncodeToString(key[:])
}

// GiveEncryptionKeys replaces every instance's key file.
func (tr *Trial) GiveEncryptionKeys(keys ...rig.Key) {
	for _, instance := range tr.Instances {
		instance.GiveKeys(keys...)
	}
}

// ImportMerchantsKeys gives each merchant of the load its signing key, through the API.
func (tr *Trial) ImportMerchantsKeys() {
	tr.Instances[0].AwaitDatabase()
	for index := range merchants {
		merchant := merchantOf(index)
		tr.Instances[0].AddKey(merchant, wire.KeyRequest{Scheme: "standard", Secret: secretOf(merchant)})
	}
}

// RequireSignatures fails the test for each later request of the load that its merchant's key does not verify.
func (tr *Trial) RequireSignatures() { tr.load.signed.Store(true) }

func judgeSignature(t *testing.T, merchant string, call rig.Call) {
	verifier, err := standard.NewWebhook(secretOf(merchant))
	if err == nil {
		err = verifier.Verify([]byte(call.Body), call.Header)
	}
	if err != nil {
		t.Errorf("%s is not signed with the key of %s: %v", call.ID, merchant, err)
	}
}
