package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// keptKeys is a config whose default profile has one rung, and signs with the merchants' own keys.
func keptKeys(scheme string) string {
	return ladder("0s") + "merchant_keys = true\nsigning = '" + scheme + "'\n"
}

func withKeptKeys(t *testing.T, scheme string) *rig.Redial {
	t.Parallel()
	return rig.New(t, keptKeys(scheme)).Use(rig.NewSQLite(t)).GiveKeys(rig.NewKey()).Start()
}

func after(wait time.Duration) *wire.Duration { return new(wire.Duration(wait)) }

// callTo returns the request that a merchant gets for a new notification.
func callTo(t *testing.T, r *rig.Redial, merchant string) rig.Call {
	t.Helper()
	server := rig.NewMerchant(t, acknowledge)
	r.Reaches(r.Send(wire.Notification{NotifyURL: server.URL, Merchant: merchant, Body: `{"b":2.50, "a":"<"}`}), wire.Delivered)
	return server.Calls()[0]
}

// satisfied says for each key whether the merchant's verifier takes a request with it.
func satisfied(t *testing.T, got rig.Call, keys ...wire.NewKey) (verdicts []bool) {
	for _, key := range keys {
		verdicts = append(verdicts, verifiers[key.Scheme](t, cmp.Or(key.Secret, key.PublicKey), got.Header, got.Body) == nil)
	}
	return verdicts
}

func TestKeysOfEverySchemeAreMadeImportedRotatedAndDeleted(t *testing.T) {
	t.Parallel()
	for _, scheme := range webhook.Schemes() {
		t.Run(scheme, func(t *testing.T) {
			r, request, bothSign := withKeptKeys(t, scheme), wire.KeyRequest{}, scheme != webhook.SchemeWeChatPay
			if !bothSign {
				request.Serial = "5157F0"
			}
			made := r.AddKey("shop", request)
			rig.Equal(t, "under a made key", satisfied(t, callTo(t, r, "shop"), made, r.AddKey("shop-2", request)), []bool{true, false})

			keyFile, forMerchant := generateKey(t, scheme)
			request.Secret, request.RetireOthersAfter = "\ufeff"+strings.ReplaceAll(keyFile, "\n", "\r\n"), after(time.Hour)
			imported := r.AddKey("shop", request)
			rig.Equal(t, "what the merchant is given", imported.Secret+imported.PublicKey, forMerchant)
			rig.Equal(t, "during a rotation", satisfied(t, callTo(t, r, "shop"), imported, made), []bool{true, bothSign})
			listed, err := r.API.Keys(t.Context(), "shop")
			rig.Check(t, err)
			if left := time.Until(listed.Items[1].ExpiresAt); listed.Items[0] != imported.MerchantKey || left < 50*time.Minute || left > time.Hour {
				t.Errorf("the keys are %+v", listed.Items)
			}

			request.Secret, request.RetireOthersAfter = "", after(time.Second)
			last := r.AddKey("shop", request)
			rig.Eventually(t, "the others have expired", func() bool { return slices.Equal(r.KeyIDs("shop"), []string{last.ID}) })
			rig.Equal(t, "after a rotation", satisfied(t, callTo(t, r, "shop"), last, imported, made), []bool{true, false, false})

			if err := r.API.DeleteKey(t.Context(), "shop-2", last.ID); !errors.Is(err, client.ErrNotFound) {
				t.Errorf("deleting another merchant's key: %v", err)
			}
			rig.Check(t, r.API.DeleteKey(t.Context(), "shop", last.ID))
			awaitHeld(r, r.Send(wire.Notification{NotifyURL: "http://127.0.0.1:1/", Merchant: "shop"}), "key")
		})
	}
}

func TestAKeyThatDoesNotFitIsRefusedWithTheReason(t *testing.T) {
	r := withKeptKeys(t, webhook.SchemeStandard)
	standard, _ := generateKey(t, webhook.SchemeStandard)
	private, public := generateKey(t, webhook.SchemeStandardEd25519)
	rsa, rsaPublic := generateKey(t, webhook.SchemeWeChatPay)
	for _, c := range []struct {
		wire.KeyRequest
		reason string
	}{
		{wire.KeyRequest{Secret: "whsec_not base64!"}, "secret: does not fit the scheme standard: line 1 is not whsec_ followed by base64"},
		{wire.KeyRequest{Secret: "whsec_c2hvcnQ="}, "fewer than 16 bytes"},
		{wire.KeyRequest{Secret: " \n"}, "holds no key"},
		{wire.KeyRequest{Secret: standard + standard}, "has several lines"},
		{wire.KeyRequest{Secret: private}, "is not whsec_"},
		{wire.KeyRequest{Secret: strings.Repeat("A", 9000)}, "8192"},
		{wire.KeyRequest{Scheme: "standard-ed25519", Secret: public}, "is not whsk_"},
		{wire.KeyRequest{Scheme: "stripe", Secret: rsa}, "a half of a key pair"},
		{wire.KeyRequest{Scheme: "wechatpay-v3", Secret: rsaPublic, Serial: "1"}, "is not an unencrypted RSA private key"},
		{wire.KeyRequest{Scheme: "wechatpay-v3", Secret: rsa}, "serial: must be"},
		{wire.KeyRequest{Scheme: "wechatpay-v3", Serial: "a\r\nb"}, "serial: must be"},
		{wire.KeyRequest{Serial: "1"}, "serial: is only for"},
		{wire.KeyRequest{Scheme: standard}, "scheme: must be one of"},
	} {
		_, err := r.API.AddKey(t.Context(), "shop", c.KeyRequest)
		if !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), c.reason) || strings.Contains(err.Error(), standard[6:30]) {
			t.Errorf("want %q, got %v", c.reason, err)
		}
	}
	call(t, r, "POST /v1/merchants/shop/keys", `{"retire_others_after":"24"}`).expect(t, http.StatusBadRequest, "has no unit")
	call(t, r, "POST /v1/merchants/"+strings.Repeat("m", 129)+"/keys", "").expect(t, http.StatusBadRequest, "merchant: ")
	call(t, r, "POST /v1/merchants/shop/keys", `{"secret":""}`).expect(t, http.StatusBadRequest, "secret: is empty")
	exchangeOnce(t, newRequest(t, r, "DELETE /v1/merchants//portal", "")).expect(t, http.StatusBadRequest, "merchant: is empty")
	call(t, r, submit, `{"notify_url":"http://127.0.0.1:1/"}`).expect(t, http.StatusBadRequest, "merchant: is required")
	rig.Equal(t, "keys after the refusals", r.KeyIDs("shop"), nil)

	first := r.AddKey("shop", wire.KeyRequest{Secret: standard})
	for _, spelling := range []string{standard, strings.TrimPrefix(standard, "whsec_"), strings.TrimRight(standard, "=\n")} {
		call(t, r, "POST /v1/merchants/shop/keys", fmt.Sprintf(`{"secret":%q}`, spelling)).expect(t, http.StatusConflict, first.ID)
	}
	for range input.MaxMerchantKeys - 1 {
		r.AddKey("shop", wire.KeyRequest{})
	}
	call(t, r, "POST /v1/merchants/shop/keys", "").expect(t, http.StatusConflict, "at most 10 keys")
	replacement := r.AddKey("shop", wire.KeyRequest{RetireOthersAfter: after(0)})
	rig.Equal(t, "keys after replacing all", r.KeyIDs("shop"), []string{replacement.ID})

	for _, name := range []string{"..", "a/b?c#d", "商户 7", "nul\x00", "%2F"} {
		added := r.AddKey(name, wire.KeyRequest{})
		rig.Equal(t, "the key of "+name, satisfied(t, callTo(t, r, name), added), []bool{true})
	}
}

func TestTheRoutesOfKeysAndThePortalNameTheConfigKeyThatTheyLack(t *testing.T) {
	r := start(t, "")
	for _, route := range []string{"POST /v1/merchants/shop/keys", "GET /v1/merchants/shop/keys", "DELETE /v1/merchants/shop/keys/a", "POST /v1/keys/import"} {
		call(t, r, route, "").expect(t, http.StatusNotImplemented, "database.url")
	}
	call(t, r, "POST /v1/merchants/shop/portal", "").expect(t, http.StatusNotImplemented, "portal.listen")
	call(t, r, "GET /merchants?merchant=shop", "").expect(t, http.StatusOK, "database.url")
	r.Stop()
	call(t, r.Use(rig.NewSQLite(t)).Start(), "POST /v1/merchants/shop/keys", "").expect(t, http.StatusNotImplemented, "encryption.key_file")
}

func TestANewKeyReleasesWhatWasHeldOnAnotherInstanceAndItsSecretIsNowhere(t *testing.T) {
	config := keptKeys(webhook.SchemeStandard)
	rig.OnBothDatabases(t, config, func(t *testing.T, sender *rig.Redial, db rig.Database) {
		key, redis, server := rig.NewKey(), ownRedis(t, sender), rig.NewMerchant(t, acknowledge)
		sender.Env["REDIAL_LOG_LEVEL"] = "debug"
		id := sender.GiveKeys(key).Start().Send(wire.Notification{NotifyURL: server.URL, Merchant: "shop", Body: "{}"})
		awaitHeld(sender, id, "key")

		// This instance cannot reach RabbitMQ, so it is the other that has to hear of the key.
		keeper := sender.Sibling(config).GiveKeys(key)
		keeper.Env["REDIAL_RABBITMQ_URLS"] = "amqp://127.0.0.1:1/"
		added := keeper.Launch().AddKey("shop", wire.KeyRequest{})
		rig.Equal(t, "attempts", sender.Reaches(id, wire.Delivered).Attempts, 1)
		rig.Equal(t, "signed", satisfied(t, server.Calls()[0], added), []bool{true})

		rig.Check(t, keeper.API.DeleteKey(t.Context(), "shop", keeper.AddKey("shop", wire.KeyRequest{}).ID))
		expectTrail(t, sender, "add_key", "local add_key shop", "local add_key shop")
		expectTrail(t, sender, "delete_key", "local delete_key shop")
		var row string
		rig.Check(t, db.Connect().QueryRow("SELECT sealed FROM redial_merchant_keys").Scan(&row))
		copied := redis.HGet(t.Context(), sender.Key("merchant-keys"), "shop").Val()
		rig.Equal(t, "Redis's copy", copied, row)
		seen := row + dumpDatabase(t, db) + sender.Log() + keeper.Log() + run(t, sender, "keys", "list", "shop", "--json") +
			call(t, sender, "GET /merchants?merchant=shop", "").expect(t, http.StatusOK, added.ID).body
		rig.Equal(t, "where the secret is", marksIn(seen, added.Secret[6:]), nil)
	})
}

func TestSigningGoesOnWhileTheDatabaseIsDownAlsoAfterAStartAndALossOfRedis(t *testing.T) {
	t.Parallel()
	postgres, key, config := faults.StartPostgres(t), rig.NewKey(), keptKeys(webhook.SchemeStandard)
	first := rig.New(t, config).Use(rig.NewPostgres(t, postgres)).GiveKeys(key)
	redis := faults.GiveRedis(t, first)
	added := first.Start().AddKey("shop", wire.KeyRequest{})
	postgres.Crash()
	rig.Equal(t, "on a running instance", satisfied(t, callTo(t, first, "shop"), added), []bool{true})
	call(t, first, "POST /v1/merchants/shop/keys", "").expect(t, http.StatusServiceUnavailable, "database")
	rig.Equal(t, "listed", first.KeyIDs("shop"), []string{added.ID})

	rig.Check(t, redis.FlushAll(t.Context()).Err())
	rig.Eventually(t, "Redis has its copy again", func() bool { return redis.HExists(t.Context(), first.Key("merchant-keys"), "shop").Val() })
	first.Stop()
	second := first.Sibling(config).GiveKeys(key).Start()
	rig.Equal(t, "on an instance that has started since", satisfied(t, callTo(t, second, "shop"), added), []bool{true})

	second.Stop()
	rig.Check(t, errors.Join(redis.FlushAll(t.Context()).Err(), postgres.Restart(t.Context())))
	rig.Equal(t, "from the database alone", satisfied(t, callTo(t, second.Start(), "shop"), added), []bool{true})
}

func TestRestoringTheDatabaseNeitherLosesANewKeyNorBringsBackADeletedOne(t *testing.T) {
	rig.OnBothDatabases(t, keptKeys(webhook.SchemeStandard), func(t *testing.T, r *rig.Redial, db rig.Database) {
		redis := faults.GiveRedis(t, r)
		leaked := r.GiveKeys(rig.NewKey()).Start().AddKey("shop", wire.KeyRequest{})
		r.Stop()
		backup := db.Copy()
		next := r.Start().AddKey("shop", wire.KeyRequest{})
		rig.Check(t, r.API.DeleteKey(t.Context(), "shop", leaked.ID))
		r.Stop()

		other := r.Use(backup).Start().AddKey("other", wire.KeyRequest{})
		r.Stop()
		rig.Check(t, redis.FlushAll(t.Context()).Err()) // so that only the restored database can know
		rig.Equal(t, "the keys", [][]string{r.Start().KeyIDs("shop"), r.KeyIDs("other")}, [][]string{{next.ID}, {other.ID}})
	})
}

func TestAResealingCoversTheMerchantsKeysAndThoseThatDoNotOpenCanBeReplaced(t *testing.T) {
	t.Parallel()
	old, next := rig.NewKey(), rig.NewKey()
	r := rig.New(t, keptKeys(webhook.SchemeStandard)).Use(rig.NewSQLite(t)).GiveKeys(old).Start()
	added := r.AddKey("shop", wire.KeyRequest{})
	r.GiveKeys(next, old).AwaitKeyUse(next, wire.EncryptionKeySeals)
	contains(t, run(t, r, "reseal"), "1 of 1 were sealed again")
	r.Stop()
	rig.Equal(t, "without the old key", satisfied(t, callTo(t, r.GiveKeys(next).Start(), "shop"), added), []bool{true})

	r.Stop()
	server := rig.NewMerchant(t, acknowledge)
	id := r.GiveKeys(old).Start().Send(wire.Notification{NotifyURL: server.URL, Merchant: "shop"})
	awaitHeld(r, id, "key")
	contains(t, fail(t, r, "keys", "add", "shop"), "sealed with the key "+next.ID)
	replacement := r.AddKey("shop", wire.KeyRequest{RetireOthersAfter: after(0)})
	rig.Equal(t, "after replacing them", satisfied(t, server.Await(1)[0], replacement), []bool{true})
}

func TestOneCommandImportsASecretsDirAndTheCommandsManageTheKeys(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s")+"signing = 'standard'\nsecrets_dir = 'keys'").Use(rig.NewSQLite(t)).GiveKeys(rig.NewKey())
	asKey := func(printed string) wire.NewKey {
		return wire.NewKey{MerchantKey: wire.MerchantKey{Scheme: webhook.SchemeStandard}, Secret: strings.TrimSpace(printed)}
	}
	r.Write("keys/.keep", "")
	old, next := asKey(run(t, r, "keygen", "standard", "keys/42.key")), asKey(run(t, r, "keygen", "standard", "keys/42.key", "--add"))
	const crowd = wire.MaxBatch + 1
	for i := range crowd {
		r.Write(fmt.Sprint("keys/shop-", i), "\ufeff# saved on Windows\r\n"+old.Secret+"\r\n")
	}
	r.Write("keys/broken", "whsec_!")
	r.Write("keys/utf-16", "\xff\xfew\x00")
	rig.Equal(t, "from the files", satisfied(t, callTo(t, r.Start(), "42"), old, next), []bool{true, true})

	contains(t, fail(t, r, "keys", "import", "keys"), "scheme: is required")
	contains(t, fail(t, r, "keys", "import", "keys", "--scheme", "standard"), "1,002 imported, 0 there already, 2 refused", "broken", "base64", "save it as UTF-8")
	rig.Check(t, errors.Join(os.Remove(filepath.Join(r.Dir, "keys/broken")), os.Remove(filepath.Join(r.Dir, "keys/utf-16"))))
	rig.Eventually(t, "the removal is applied", func() bool { return strings.Contains(r.Log(), "config reloaded") })
	r.Reload("config.toml", keptKeys(webhook.SchemeStandard))
	contains(t, run(t, r, "keys", "import", "keys"), "0 imported, 1,002 there already")
	rig.Equal(t, "once imported", satisfied(t, callTo(t, r, "42"), old, next), []bool{true, true})
	rig.Equal(t, "from the second batch", satisfied(t, callTo(t, r, "shop-999"), old, next), []bool{true, false})

	rotated := asKey(run(t, r, "keys", "rotate", "42", "--retire-others-after", "0s"))
	contains(t, fail(t, r, "keys", "import", "keys"), "1,001 there already, 1 refused", "has other keys")
	rig.Equal(t, "after the rotation", satisfied(t, callTo(t, r, "42"), rotated, old), []bool{true, false})

	r.Write("empty.key", "")
	contains(t, fail(t, r, "keys", "add", "42", "--secret-file", "empty.key"), "is empty")
	rig.Equal(t, "an import prints", asKey(run(t, r, "keys", "add", "42", "--secret-file", "keys/shop-0")), old)
	ids := r.KeyIDs("42")
	run(t, r, "keys", "delete", "42", ids[0], "--yes")
	listed := run(t, r, "keys", "list", "42")
	contains(t, listed, ids[1], "standard", "never")
	lacks(t, listed, ids[0])
	contains(t, run(t, r, "audit", "--action", "import_keys"), "scheme=standard")
}

func TestAMistypedMerchantSchemeOrFileNameDoesNotPassForASuccess(t *testing.T) {
	t.Parallel()
	r := rig.New(t, keptKeys(webhook.SchemeStandard)).Use(rig.NewSQLite(t)).GiveKeys(rig.NewKey()).ServePortal().Start()
	said := func(arguments ...string) string {
		output, _ := r.Command(arguments...).CombinedOutput()
		return string(output)
	}
	contains(t, fail(t, r, "keys", "rotate", "shpo"), `"shpo" has no key`)
	contains(t, fail(t, r, "keys", "delete", "shop", "", "--yes"), "id: is empty")
	g := enterPortal(t, r, "shop")
	contains(t, said("portal", "end", "shop "), `"shop " had no link`)
	call(t, r, "POST /merchants/end-sessions", "merchant=shpo", asForm).expect(t, http.StatusOK, "had no link")

	const unused = "no profile with merchant_keys"
	contains(t, said("keys", "add", "shop", "--scheme", "stripe"), unused)
	contains(t, said("keys", "list", "shop"), "unused")
	call(t, r, "GET /merchants?merchant=shop", "").expect(t, http.StatusOK, unused)
	g.get("/keys").expect(t, http.StatusOK, "Not in use")
	lacks(t, said("keys", "add", "shop"), unused)
	contains(t, said("portal", "end", "shop"), `Ended 1 link of the merchant "shop"`)

	keyFile, _ := generateKey(t, webhook.SchemeStandard)
	r.Write("keys/note.key.txt", keyFile)
	contains(t, said("keys", "import", "keys"), `is for the merchant "note.key.txt"`)

	form := "merchant=shop&secret=whsec_!&retire_others_after=&shown=" + strings.Join(r.KeyIDs("shop"), "+")
	call(t, r, "POST /merchants/add-key", form, asForm).expect(t, http.StatusBadRequest, "does not fit", `<option value="" selected>Stay`, "required></textarea>")
}
