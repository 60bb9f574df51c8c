package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/portal"
	"github.com/redial-notifier/redial/notifier/wire"
)

// stock gives a merchant a notification in each state, all with the reference 1001, and one with a reference of its own.
// Each id begins with tag, which is also in the body.
func stock(r *rig.Redial, merchant, tag string, up, down *rig.Merchant) {
	send := func(id, profile string, to *rig.Merchant, reference string) string {
		return r.Send(wire.Notification{ID: tag + "-" + id, NotifyURL: to.URL, Merchant: merchant, Reference: reference, Profile: profile, Body: "body of " + tag})
	}
	r.Reaches(send("delivered", "", up, "1001"), wire.Delivered)
	r.Reaches(send("padded", "", up, " "+tag+"-order "), wire.Delivered)
	r.Reaches(send("failed", "", down, "1001"), wire.Exhausted)
	awaitRung(r, send("retrying", "slow", down, "1001"), 1)
	r.Cancel(awaitRung(r, send("withdrawn", "slow", down, "1001"), 1).ID)
}

// probes are what the merchant "shop" can ask. Those of others have the ids "theirs-…". Each must get the same answer, byte for byte,
// whether or not there are other merchants.
var probes = []string{
	"GET /", "GET /?merchant=shop-2", "GET /keys", "GET /keys?merchant=shop-2", "GET /signed-out", "GET /assets/portal.js", "GET /nowhere",
	"GET /enter?token=shop-2",
	"GET /callbacks", "GET /callbacks?show=retrying", "GET /callbacks?show=failed", "GET /callbacks?show=delivered", "GET /callbacks?show=x",
	"GET /callbacks?merchant=shop-2&host=127.0.0.1&reference_prefix=t&total=true",
	"GET /callbacks?order=1001", "GET /callbacks?order=1001&show=failed", "GET /callbacks?order=+1001+", "GET /callbacks?order=theirs-failed",
	"GET /callbacks?order=+theirs-order+", "GET /callbacks?order=theirs-order", "GET /callbacks?order=%25", "GET /callbacks?order=%00%FF",
	"GET /callbacks?cursor=9999999999999999.theirs-failed", "GET /callbacks?order=1001&cursor=9999999999999999.theirs-delivered", "GET /callbacks?cursor=x",
	"GET /callbacks/ours-failed", "GET /callbacks/ours-delivered/body",
	"GET /callbacks/theirs-failed", "GET /callbacks/theirs-delivered", "GET /callbacks/theirs-retrying", "GET /callbacks/theirs-withdrawn",
	"GET /callbacks/nobodys-failed", "GET /callbacks/theirs-failed/body", "GET /callbacks/theirs-delivered/body",
	"POST /callbacks/theirs-failed/resend", "POST /callbacks/theirs-delivered/resend", "POST /callbacks/nobodys-failed/resend",
}

func (g guest) probe() map[string]string {
	answers := map[string]string{}
	for _, route := range probes {
		got := g.call(route, "revision=exhausted-1&merchant=shop-2&for="+g.merchant)
		got.header.Del("Date")
		answers[route] = fmt.Sprint(got.status, got.header, got.body)
	}
	return answers
}

func judgeScope(t *testing.T, r *rig.Redial, settle func()) {
	up, down := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
	stock(r.ServePortal().Start(), "shop", "ours", up, down)
	settle()
	g := enterPortal(t, r, "shop")
	alone := g.probe()
	contains(t, alone["GET /callbacks?order=+1001+"], "ours-delivered", "ours-failed", "ours-retrying", "ours-withdrawn")
	contains(t, g.get("/").text(), "67% 2 delivered · 1 failed", "Retrying 1", "Failed 1")

	stock(r, "shop-2", "theirs", up, down)
	stock(r, "", "nobodys", up, down)
	for i, near := range []string{"sho", "shop ", "Shop", "shop:", "shop\x00"} {
		r.Reaches(r.Send(wire.Notification{ID: fmt.Sprint("near-", i), NotifyURL: down.URL, Merchant: near, Reference: "1001"}), wire.Exhausted)
	}
	r.SendMany(600, wire.Notification{NotifyURL: up.URL, Merchant: "shop-2", Reference: "1001"}) // several steps of a scan
	awaitCount(r, wire.Pending, 3)
	if r.Env["REDIAL_DATABASE_URL"] != "" {
		r.AddKey("shop-2", wire.KeyRequest{Scheme: "standard-ed25519"})
	}
	settle()
	rig.Equal(t, "the answers", g.probe(), alone)
	lacks(t, enterPortal(t, r, "shop ").pages("/callbacks"), "ours-", "theirs-")

	before := len(down.Calls())
	down.Answer(acknowledge)
	g.post("/replay", "merchant=shop-2").leadsTo(t, "/?done=replayed")
	r.Reaches("ours-failed", wire.Delivered)
	awaitCount(r, wire.Exhausted, 7)
	rig.Equal(t, "requests since", len(down.Calls())-before, 1)

	neighbour := enterPortal(t, r, "shop-2")
	g.post("/sign-out", "").leadsTo(t, "/signed-out")
	run(t, r, "portal", "end", "shop")
	neighbour.post("/replay", "").leadsTo(t, "/?done=replayed") // whose turn the first has not used
}

const twoLadders = "[profiles.default]\nladder = ['0s']\n[profiles.slow]\nladder = ['0s', '1h']\n"

func TestNoAnswerOfThePortalDependsOnAnotherMerchant(t *testing.T) {
	t.Parallel()
	judgeScope(t, rig.New(t, twoLadders), func() {})

	routes, untried := http.NewServeMux(), map[string]bool{}
	for _, pattern := range portal.Patterns() {
		routes.Handle(pattern, http.NotFoundHandler())
		untried[pattern] = true
	}
	for _, route := range append([]string{"POST /replay", "POST /sign-out"}, probes...) { // judgeScope ends with the first two
		method, address, _ := strings.Cut(route, " ")
		parsed, err := url.Parse(address)
		rig.Check(t, err)
		_, pattern := routes.Handler(&http.Request{Method: method, URL: parsed})
		delete(untried, pattern)
	}
	rig.Equal(t, "routes with no probe", untried, nil)
}

func TestNoAnswerOfThePortalDependsOnAnotherMerchantInTheArchive(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+twoLadders, func(t *testing.T, r *rig.Redial, _ rig.Database) {
		judgeScope(t, r.GiveKeys(rig.NewKey()), func() { r.AwaitMovedOut() })
	})
}

func TestWhileTheDatabaseIsDownThePortalShowsWhatFailsAndStillTellsNothingOfOthers(t *testing.T) {
	t.Parallel()
	postgres, up, down := faults.StartPostgres(t), rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
	r := rig.New(t, twoLadders).Use(rig.NewPostgres(t, postgres)).ServePortal().Start()
	stock(r, "shop", "ours", up, down)
	stock(r, "shop-2", "theirs", up, down)
	postgres.Crash()
	r.AwaitWarning("cannot use PostgreSQL")

	g := enterPortal(t, r, "shop")
	g.get("/").expect(t, http.StatusOK, "ours-failed", "ours-retrying", "cannot be worked out")
	theirs := g.get("/callbacks/theirs-failed").expect(t, http.StatusServiceUnavailable, "The trouble is on our side").body
	rig.Equal(t, "the page of an id that nobody has", g.get("/callbacks/nobody-failed").body, strings.ReplaceAll(theirs, "theirs", "nobody"))
	lacks(t, theirs, "PostgreSQL", "127.0.0.1", "archive")
	down.Answer(acknowledge)
	g.resend("ours-failed").leadsTo(t, "/callbacks/ours-failed?done=resent")
	r.Reaches("ours-failed", wire.Delivered)
}

func TestAnIDThatAnotherMerchantHasReusedStillOpensTheMerchantsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "retention.finished = '0s'\nrecovery.grace = '100ms'\n"+leaveAtOnce+ladder("0s")).Use(rig.NewSQLite(t)).ServePortal().Start()
	up := rig.NewMerchant(t, acknowledge)
	r.Reaches(r.Send(wire.Notification{ID: "reused", NotifyURL: up.URL, Merchant: "shop", Body: "the earlier"}), wire.Delivered)
	rig.Eventually(t, "the id is free again", func() bool {
		_, err := r.API.Send(t.Context(), wire.Notification{ID: "reused", NotifyURL: up.URL, Merchant: "shop-2", Body: "the later"})
		return err == nil
	})
	up.Await(2)
	g := enterPortal(t, r, "shop")
	lacks(t, g.get("/callbacks/reused").expect(t, http.StatusOK, "the earlier").body, "the later", "revision")
	g.post("/callbacks/reused/resend", "revision="+r.Reaches("reused", wire.Delivered).Revision).leadsTo(t, "/callbacks/reused?done=changed")
}
