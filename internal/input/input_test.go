package input

import (
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAMerchantsNameIsOneThatANotificationCanHave(t *testing.T) {
	for _, name := range []string{"42", "a\nb", "\xff", strings.Repeat("商", maxMerchantLength), strings.Repeat("商", maxMerchantLength+1)} {
		_, wanted := wire.Notification{NotifyURL: "https://shop.example", Merchant: name}.ValidTarget()
		if err := ValidateMerchant(name); (err == nil) != (wanted == nil) {
			t.Errorf("%q gave %v, but in a notification %v", name, err, wanted)
		}
	}
}

func TestOnlyAMerchantOrAReferenceIsNarrowEnoughToErase(t *testing.T) {
	for filter, want := range map[wire.Filter]bool{{Merchant: "42"}: true, {Reference: "1001"}: true, {ReferencePrefix: "10"}: true,
		{}: false, {Merchant: " ", Reference: "\t"}: false, {State: wire.Pending, Host: "shop.example"}: false} {
		if NamesMerchantOrReference(filter) != want {
			t.Errorf("%+v: want %v", filter, want)
		}
	}
}

func TestAFilterIsKeptWithoutItsReferenceOrAPassword(t *testing.T) {
	given := wire.Filter{Merchant: "42", Reference: "abc", Host: "https://user:hunter2@shop.example/notify"}
	kept := WithHashedReference(given)
	if kept != (wire.Filter{Merchant: "42", Reference: "sha256:ba7816bf8f01cfea", Host: "shop.example"}) || !HasHashedReference(kept) || HasHashedReference(given) {
		t.Errorf("it is kept as %+v", kept)
	}
}

func TestAQueryIsReadAsTheClientWritesIt(t *testing.T) {
	since := time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)
	audit := wire.AuditQuery{By: "ann", Action: "erase", Target: "a b", Since: since, Until: since.Add(time.Hour), Limit: 7, Cursor: "c"}
	if read, err := ParseAuditQuery(audit.Values()); err != nil || read != audit {
		t.Errorf("%+v came back as %+v, %v", audit, read, err)
	}
	report := wire.ReportQuery{By: wire.ByHost, Since: since, Until: since.Add(time.Hour)}
	if read, err := ParseReportQuery(report.Values()); err != nil || read != report {
		t.Errorf("%+v came back as %+v, %v", report, read, err)
	}
}
