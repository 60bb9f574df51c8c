package portal

import (
	"sync"
)

// mostAtOnce is as many requests as a browser makes to one site at once.
const mostAtOnce = 6

// requestsInFlight counts each merchant's, so that one merchant cannot take all the room of the portal.
type requestsInFlight struct {
	mu         sync.Mutex
	byMerchant map[string]int
}

// join reports whether there is room. If so, the caller must leave.
func (r *requestsInFlight) join(merchant string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byMerchant[merchant] == mostAtOnce {
		return false
	}
	if r.byMerchant == nil {
		r.byMerchant = map[string]int{}
	}
	r.byMerchant[merchant]++
	return true
}

func (r *requestsInFlight) leave(merchant string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byMerchant[merchant]--
	if r.byMerchant[merchant] == 0 {
		delete(r.byMerchant, merchant)
	}
}
