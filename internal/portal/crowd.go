package portal

import (
	"sync"
)

// mostAtOnce is as many requests as a browser makes to one site at once.
const mostAtOnce = 6

// crowd counts each merchant's requests in flight, so that one merchant cannot take all the room of the portal.
type crowd struct {
	mu         sync.Mutex
	byMerchant map[string]int
}

// join reports whether there is room. If so, the caller must leave.
func (c *crowd) join(merchant string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byMerchant[merchant] == mostAtOnce {
		return false
	}
	if c.byMerchant == nil {
		c.byMerchant = map[string]int{}
	}
	c.byMerchant[merchant]++
	return true
}

func (c *crowd) leave(merchant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byMerchant[merchant]--
	if c.byMerchant[merchant] == 0 {
		delete(c.byMerchant, merchant)
	}
}
