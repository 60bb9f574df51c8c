package portal

import (
	"testing"
)

func TestOneMerchantCannotTakeAllTheRoom(t *testing.T) {
	var c crowd
	joined := 0
	for range 2 * mostAtOnce {
		if c.join("shop") {
			joined++
		}
	}
	if joined != mostAtOnce || !c.join("shop-2") {
		t.Fatalf("%d joined, or another merchant could not", joined)
	}
	c.leave("shop")
	c.leave("shop-2")
	if !c.join("shop") || len(c.byMerchant) != 1 {
		t.Errorf("after two have left: %v", c.byMerchant)
	}
}
