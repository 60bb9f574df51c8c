package faults

import (
	"slices"
	"testing"
	"time"
)

func TestTheJudgeOfALossAllowsOnlyTheRepeatsThatItExplains(t *testing.T) {
	t.Parallel()
	at := func(seconds float64) time.Time {
		return time.Unix(1000, 0).Add(time.Duration(seconds * float64(time.Second)))
	}
	logged := func(o order, seconds ...float64) []order {
		for _, second := range seconds {
			o.requests = append(o.requests, at(second))
		}
		o.submitted = o.requests[0]
		return []order{o}
	}
	acknowledged, refused := order{needs: 1}, order{needs: len(ladder), refused: true}
	emptied, rolledBack := loss{at: at(20)}, loss{since: at(15), at: at(20)}
	const parked, slots = 5 * time.Second, 2
	for name, c := range map[string]struct {
		loss      loss
		parking   time.Duration
		orders    []order
		explained bool
	}{
		"delivered, with no message left":       {emptied, 0, logged(acknowledged, 19, 21), false},
		"delivered, with a parked message":      {emptied, parked, logged(acknowledged, 19, 24), true},
		"delivered, and repeated twice":         {emptied, parked, logged(acknowledged, 19, 24, 25), false},
		"delivered before the parked were held": {emptied, parked, logged(acknowledged, 10, 24), false},
		"refused while in flight":               {emptied, 0, logged(refused, 19, 20, 20.1, 22.1), true},
		"refused, and back on its first rung":   {emptied, 0, logged(refused, 18, 19, 20.1, 21.1, 23.1), false},
		"more in flight than there are slots":   {emptied, 0, slices.Repeat(logged(refused, 19, 20, 20.1, 22.1), slots+1), false},
		"delivered since the snapshot":          {rolledBack, 0, logged(acknowledged, 16, 22), true},
		"delivered before the snapshot":         {rolledBack, 0, logged(acknowledged, 5, 22), false},
		"submitted after the loss":              {rolledBack, 0, logged(acknowledged, 25, 26), false},
	} {
		if complaints := c.loss.judge(c.orders, c.parking, slots); (len(complaints) == 0) != c.explained {
			t.Errorf("%s: %q", name, complaints)
		}
	}
}
