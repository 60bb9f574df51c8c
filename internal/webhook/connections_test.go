package webhook

import (
	"net"
	"net/http"
	"sync"
	"testing"
)

// It cannot be parallel, as the limit is the whole process's.
func TestPastTheLimitTheLongestUnusedConnectionIsClosedAndNeverOneInUse(t *testing.T) {
	LimitConnections(3)
	t.Cleanup(func() { connectionQuota.Store(nil) })
	arrived, proceed := make(chan struct{}, 2), make(chan struct{})
	slow := unstartedMock(t, func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-proceed
	})
	slow.StartTLS()
	var attempts sync.WaitGroup
	slowSender := patient(t, trusting(slow), any2xx)
	for _, finishes := range []bool{true, false} { // the second attempt stays in flight, on the connection that the first left
		attempts.Go(func() { expect(t, slowSender, post(t, slow.URL), acknowledged, "") })
		<-arrived
		if finishes {
			proceed <- struct{}{}
			attempts.Wait()
		}
	}

	merchant := newMock(t, replies(200, ""))
	from := func(sender *Sender) net.Conn {
		expect(t, sender, post(t, merchant.URL), acknowledged, "")
		return merchant.take(t, 1)[0].connection
	}
	older, newer := patient(t, loopback, any2xx), patient(t, loopback, any2xx)
	olderFrom, newerFrom := from(older), from(newer)
	from(patient(t, loopback, any2xx))
	if from(newer) != newerFrom || from(older) == olderFrom {
		t.Error("want only the older of the two unused connections closed")
	}
	close(proceed)
	attempts.Wait()
	slow.take(t, 2)
}
