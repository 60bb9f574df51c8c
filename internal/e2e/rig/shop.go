package rig

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Shop is a merchant that can be down, and that fails the test if it is asked about a refund before it has acknowledged the payment.
type Shop struct {
	*Merchant
	Down atomic.Bool

	acknowledged sync.Map // ids
}

// NewShop is up.
func NewShop(t testing.TB) *Shop {
	s := &Shop{}
	s.Merchant = NewMerchant(t, s.Reply)
	return s
}

// Reply is how the shop answers, unless the test has changed that.
func (s *Shop) Reply(w http.ResponseWriter, _ *http.Request, call Call) {
	if order, isRefund := strings.CutPrefix(call.ID, "refund-"); isRefund && !s.HasAcknowledged("payment-"+order) {
		s.t.Errorf("%s arrived before its payment was acknowledged", call.ID)
	}
	if s.Down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	s.acknowledged.Store(call.ID, true)
}

// Order returns the two notifications of an order that was paid and then refunded.
func (s *Shop) Order(number int) (payment, refund wire.Notification) {
	payment = wire.Notification{ID: fmt.Sprint("payment-", number), NotifyURL: s.URL, Body: "paid"}
	return payment, wire.Notification{ID: fmt.Sprint("refund-", number), NotifyURL: s.URL, Body: "refunded", After: payment.ID}
}

// HasAcknowledged reports whether a request with this id came while the shop was up.
func (s *Shop) HasAcknowledged(id string) bool {
	_, has := s.acknowledged.Load(id)
	return has
}
