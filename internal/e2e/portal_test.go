package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func withPortal(t *testing.T, config string) *rig.Redial {
	t.Parallel()
	return rig.New(t, config).ServePortal().Start()
}

func TestThePortalsListenerServesNothingElseAndASessionOpensNothingElse(t *testing.T) {
	t.Parallel()
	r := giveTokens(rig.New(t, ""), "").ServePortal().Start()
	g := enterPortal(t, r, "shop")
	for _, route := range []string{"GET /v1/status", "POST /v1/notifications", "POST /v1/merchants/shop/portal", "GET /metrics", "GET /healthz", "GET /readyz",
		"GET /openapi.yaml", "GET /notifications", "GET /sign-in", "GET /hosts", "GET /assets/console.js", "GET /assets/..%2Fmessages%2Fen.toml"} {
		g.call(route, "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusNotFound, "No such page")
	}
	_, session, _ := strings.Cut(g.cookie, "=")
	call(t, r, "GET /v1/notifications", "", "Cookie: "+g.cookie, "Authorization: Bearer "+session).expect(t, http.StatusUnauthorized)
	exchangeOnce(t, newRequest(t, r, "GET /notifications", "", "Cookie: redial_session="+session)).expect(t, http.StatusSeeOther)

	stranger := guest{t: t, portal: g.portal, merchant: "shop", cookie: signInWith(t, r, secretOf("operator"))}
	for _, route := range []string{"GET /", "GET /callbacks", "GET /callbacks/a", "GET /callbacks/a/body", "GET /keys", "POST /callbacks/a/resend", "POST /replay", "POST /sign-out"} {
		got := stranger.call(route, "for=shop", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusUnauthorized)
		contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	}
	g.call("POST /replay", "for=shop", "Origin: https://shop.test").expect(t, http.StatusForbidden)
	g.call("POST /replay", "for=shop-2").expect(t, http.StatusConflict, "another merchant")
	g.call("POST /replay", "for=shop&pad="+strings.Repeat("a", 5000)).expect(t, http.StatusRequestEntityTooLarge)
}

func TestALinkBecomesACookieLeaksNowhereAndEndsOnEveryInstance(t *testing.T) {
	t.Parallel()
	const config = "log.level = 'debug'\nportal.url = 'https://callbacks.example/'"
	key, r := rig.NewKey(), rig.New(t, config).Use(rig.NewSQLite(t)).ServePortal()
	redis := faults.GiveRedis(t, r)
	second := r.GiveKeys(key).Start().Sibling(config).GiveKeys(key).Start()
	link := strings.TrimSpace(run(t, r, "portal", "link", "shop"))
	path, isOurs := strings.CutPrefix(link, "https://callbacks.example")
	token := strings.TrimPrefix(path, "/enter?token=")
	visitor := guest{t: t, portal: second.PortalURL(), merchant: "shop"}
	entered := visitor.get(path)
	entered.leadsTo(t, "/")
	contains(t, entered.header.Get("Set-Cookie"), "__Host-redial_portal=", "HttpOnly", "Secure", "SameSite=Lax")
	rig.Equal(t, "the link", fmt.Sprint(isOurs, " ", entered.header.Get("Referrer-Policy"), " ", entered.header.Get("Cache-Control")), "true no-referrer no-store")

	g, other := visitor.follow(link), enterPortal(t, second, "shop")
	_, session, _ := strings.Cut(g.cookie, "=")
	names := redis.Keys(t.Context(), r.Key("portal-session:*")).Val()
	rig.Equal(t, "sessions in Redis", len(names), 2)
	seen := r.Log() + second.Log() + strings.Join(names, " ") + g.get("/").expect(t, http.StatusOK).body + run(t, r, "audit", "--json")
	lacks(t, seen, token, session)
	rig.Equal(t, "a mistyped link", visitor.get("/enter/?token="+token).expect(t, http.StatusNotFound).header.Get("Referrer-Policy"), "no-referrer")
	visitor.get("/enter?token="+session).expect(t, http.StatusUnauthorized)

	g.post("/sign-out", "").leadsTo(t, "/signed-out")
	g.get("/").expect(t, http.StatusUnauthorized, "This link has expired")
	lacks(t, visitor.get(path).expect(t, http.StatusUnauthorized).body, token)
	other.get("/").expect(t, http.StatusOK)

	unused := r.PortalLink("shop")
	run(t, r, "portal", "end", "shop")
	other.get("/").expect(t, http.StatusUnauthorized)
	visitor.get(strings.TrimPrefix(unused, "https://callbacks.example")).expect(t, http.StatusUnauthorized)
	expectTrail(t, r, "end_sessions", "local end_sessions shop")

	// Whoever can write to Redis must not be able to widen a session, or sealing would be worth nothing.
	forger := enterPortal(t, second, "shop-2")
	name := redis.Keys(t.Context(), r.Key("portal-session:*")).Val()[0]
	rig.Check(t, redis.Set(t.Context(), name, `{"merchant":"shop","ends":"2999-01-01T00:00:00Z"}`, 0).Err())
	forger.get("/").expect(t, http.StatusUnauthorized)
}

func TestALinkAndItsSessionExpireTogether(t *testing.T) {
	r := withPortal(t, "")
	call(t, r, "POST /v1/merchants/shop/portal", `{"valid_for":"0s"}`).expect(t, http.StatusBadRequest, "valid_for: must be from 1s to 7d")
	call(t, r, "POST /v1/merchants/shop/portal", `{"valid_for":"8d"}`).expect(t, http.StatusBadRequest, "valid_for")
	usual := decode[wire.PortalLink](t, call(t, r, "POST /v1/merchants/shop/portal", "").expect(t, http.StatusCreated).body)
	if left := time.Until(usual.ExpiresAt); left < 50*time.Minute || left > time.Hour || !strings.HasPrefix(usual.URL, r.PortalURL()+"/") {
		t.Errorf("%+v", usual)
	}
	short, err := r.API.PortalLink(t.Context(), "shop", wire.PortalRequest{ValidFor: after(5 * time.Second)})
	rig.Check(t, err)
	g := guest{t: t, portal: r.PortalURL()}.follow(short.URL)
	rig.Eventually(t, "the session has ended", func() bool { return g.get("/").status == http.StatusUnauthorized })
	if time.Now().Before(short.ExpiresAt) {
		t.Error("it ended early")
	}
	g.get(strings.TrimPrefix(short.URL, r.PortalURL())).expect(t, http.StatusUnauthorized, "This link has expired")
}

func TestAMerchantSeesTextAsTextAndNothingOfTheProvidersOwn(t *testing.T) {
	t.Parallel()
	r := giveTokens(rig.New(t, ""), ladder("0s")+"[profiles.internal-name]\nladder = ['0s', '1h']").ServePortal().Start()
	const markup = `<script>alert(1)</script>`
	secret, password := rand.Text()+rand.Text(), rand.Text()
	echo := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, "%s HTTP_X_API_KEY=%s short=%.20[2]s auth=%s", markup, call.Header.Get("X-Api-Key"), call.Header.Get("Authorization"))
	})
	r.Reaches(r.Send(wire.Notification{ID: "predecessor", NotifyURL: echo.URL, Merchant: "other"}), wire.Exhausted)
	id := r.Send(wire.Notification{NotifyURL: "http://shop:" + password + "@" + echo.Host + "/", Merchant: markup, Reference: markup + "\u202e", Body: markup,
		Profile: "internal-name", After: "predecessor", Headers: map[string]string{"X-Api-Key": secret, "X-Event": "paid"}})
	awaitRung(r, id, 1)
	r.Retry(id)
	r.Record(id, "has had a second attempt", func(record wire.Record) bool { return len(record.History) == 3 })

	g := enterPortal(t, r, markup)
	g.get("/callbacks?order="+url.QueryEscape(markup+"\u202e")).leadsTo(t, "/callbacks/"+id)
	page := g.get("/callbacks/"+id).expect(t, http.StatusOK, "&lt;script&gt;alert(1)&lt;/script&gt;‹U&#43;202E›")
	contains(t, page.text(), "Your server had an error", "Next try:", "HTTP_X_API_KEY=*** short=*** auth=***", "X-Event: paid", "X-Api-Key: ***", "Attempt 2", "sent by hand")
	lacks(t, page.body+g.get("/").body+g.get("/callbacks").body, markup, secret[:10], password, "internal-name", "predecessor", "operator")
	download := g.get("/callbacks/"+id+"/body").expect(t, http.StatusOK, markup)
	contains(t, download.header.Get("Content-Type")+download.header.Get("Content-Disposition"), "application/octet-stream", "attachment")

	// A move drops the credentials, and so nothing tells any more what to mask in the earlier replies.
	_, err := r.API.Retry(t.Context(), id, wire.Retarget{NotifyURL: rig.NewMerchant(t, acknowledge).URL})
	rig.Check(t, err)
	r.Reaches(id, wire.Delivered)
	lacks(t, g.get("/callbacks/"+id).expect(t, http.StatusOK, "success", "This reply is not shown").body, secret[:10])
}

func TestAMerchantSendsAgainOnlyWhatItMayToItsOwnURLAndWithinTheRate(t *testing.T) {
	t.Parallel()
	r := rig.New(t, twoLadders).Use(rig.NewSQLite(t)).ServePortal().Start()
	second := r.Sibling(twoLadders).Start()
	up, down, elsewhere := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse), rig.NewMerchant(t, acknowledge)
	stock(r, "shop", "ours", up, down)
	r.Send(wire.Notification{ID: "ours-scheduled", NotifyURL: up.URL, Merchant: "shop", Delay: wire.Duration(time.Hour)})
	_, err := r.API.Erase(t.Context(), "ours-padded")
	rig.Check(t, err)
	g := enterPortal(t, r, "shop")
	for _, id := range []string{"ours-withdrawn", "ours-scheduled", "ours-padded"} {
		before := r.Record(id, "is there", func(wire.Record) bool { return true })
		lacks(t, g.get("/callbacks/"+id).expect(t, http.StatusOK).body, "/resend")
		for _, revision := range []string{before.Revision, ""} {
			g.post("/callbacks/"+id+"/resend", "revision="+revision).leadsTo(t, "/callbacks/"+id+"?done=changed")
		}
		rig.Equal(t, id, r.Reaches(id, before.State).Revision, before.Revision)
	}

	press := "revision=" + r.Reaches("ours-failed", wire.Exhausted).Revision + "&notify_url=" + elsewhere.URL + "&origin=http://" + elsewhere.Host
	g.post("/callbacks/ours-failed/resend", press).leadsTo(t, "/callbacks/ours-failed?done=resent")
	g.post("/callbacks/ours-failed/resend", press).leadsTo(t, "/callbacks/ours-failed?done=changed")
	down.Await(2, "ours-failed")
	rig.Equal(t, "requests elsewhere", len(elsewhere.Calls()), 0)
	expectTrail(t, r, "retry", "merchant:shop retry ours-failed")

	// Both instances count towards one limit, whichever link the merchant came by.
	guests, sent := []guest{g, enterPortal(t, second, "shop")}, 1
	for began := time.Now(); guests[sent%2].resend("ours-retrying").status != http.StatusTooManyRequests; sent++ {
		if allowed := backstage.PortalResends * (1 + int(time.Since(began)/time.Minute)); sent > allowed {
			t.Fatalf("%d were sent again in %v", sent, time.Since(began))
		}
	}
	if sent < backstage.PortalResends {
		t.Errorf("it was refused after %d", sent)
	}
}

func TestAMerchantReplaysAllItsFailedOnesAPageAMinute(t *testing.T) {
	r, server := withPortal(t, ladder("0s")), rig.NewMerchant(t, refuse)
	g := enterPortal(t, r, "shop")
	g.post("/replay", "").leadsTo(t, "/?done=changed")
	r.SendMany(backstage.PortalReplay+3, wire.Notification{NotifyURL: server.URL, Merchant: "shop"})
	awaitCount(r, wire.Exhausted, backstage.PortalReplay+3)
	rig.Equal(t, "rows", strings.Count(g.pages("/callbacks?show=failed"), `class="subject"`), backstage.PortalReplay+3)

	server.Answer(acknowledge)
	contains(t, g.get("/").text(), "Send 1,003 failed callbacks again?", "once a minute, for up to 1,000")
	g.post("/replay", "").leadsTo(t, "/?done=replayed_part")
	g.post("/replay", "").expect(t, http.StatusTooManyRequests, "once a minute")
	rig.Equal(t, "left", awaitCount(r, wire.Delivered, backstage.PortalReplay).Counts[wire.Exhausted], 3)
}

func TestAMerchantIsNotToldOfAMissingEncryptionKeyNorThatWhatCannotBeSentIsOnItsWay(t *testing.T) {
	t.Parallel()
	r, lost := rig.New(t, ladder("0s")).ServePortal(), rig.NewKey()
	redis, down := faults.GiveRedis(t, r), rig.NewMerchant(t, refuse)
	id := exhaust(r.GiveKeys(lost).Start(), 1, wire.Notification{NotifyURL: down.URL, Merchant: "shop"})[0]
	r.Stop()
	g := enterPortal(t, r.GiveKeys(rig.NewKey()).Start(), "shop")
	lacks(t, g.get("/callbacks/"+id).expect(t, http.StatusOK, "Your server had an error").body, lost.ID, "sealed", "key_file")

	id = exhaust(r, 1, wire.Notification{NotifyURL: down.URL, Merchant: "damaged"})[0]
	broker := connect(t, r)
	awaitDepth(t, broker, "exhausted", 2)
	r.Stop() // so that neither copy can mend the other
	broker.Purge("exhausted")
	rig.Check(t, redis.Del(t.Context(), r.Key("d:"+id)).Err())
	r.Start()
	enterPortal(t, r, "damaged").post("/replay", "").expect(t, http.StatusServiceUnavailable)
}

func TestTheOverviewCountsNoFirstAttemptAsFailingAndRatesOnlyWhatIsStillKept(t *testing.T) {
	r := withPortal(t, "retention.finished = '1s'\n"+ladder("0s")+"timeout = '5m'")
	hanging, down := rig.NewMerchant(t, hang), rig.NewMerchant(t, refuse)
	exhaust(r, 1, wire.Notification{NotifyURL: down.URL, Merchant: "shop"})
	r.Reaches(r.Send(wire.Notification{NotifyURL: rig.NewMerchant(t, acknowledge).URL, Merchant: "shop"}), wire.Delivered)
	awaitCount(r, wire.Delivered, 0)
	id := r.Send(wire.Notification{NotifyURL: hanging.URL, Merchant: "shop"})
	hanging.Await(1)
	g := enterPortal(t, r, "shop")
	contains(t, g.get("/").text(), "Retrying 0", "Failed 1", "No callback has ended")
	lacks(t, g.get("/callbacks/"+id).expect(t, http.StatusOK).body, "/resend")
}
