package portal

import (
	"testing"
)

func TestOneMerchantCannotTakeAllTheRoom(t *testing.T) {
	var r requestsInFlight
	joined := 0
	for range 2 * mostAtOnce {
		if r.join("shop") {
			joined++
		}
	}
	if joined != mostAtOnce || !r.join("shop-2") {
		t.Fatalf("%d joined, or another merchant could not", joined)
	}
	r.leave("shop")
	r.leave("shop-2")
	if !r.join("shop") || len(r.byMerchant) != 1 {
		t.Errorf("after two have left: %v", r.byMerchant)
	}
}
