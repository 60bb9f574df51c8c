package console

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAFarTimeIsWrittenCoarsely(t *testing.T) {
	for _, c := range [][2]string{
		{relative(-time.Millisecond), "now"},
		{relative(-90500 * time.Millisecond), "1m30s ago"},
		{relative(49*time.Hour + time.Minute), "in 2d1h"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTheChartHasARoundAxisAndHidesNoFailure(t *testing.T) {
	c := attemptsChart([]wire.Minute{{Acknowledged: 5999, Failed: 1}, {Acknowledged: 1500, Failed: 3000}, {}})
	var heights [][2]int
	for _, bar := range c.Bars {
		heights = append(heights, [2]int{bar.Lower, bar.Upper})
	}
	if diff := cmp.Diff([][2]int{{99, 1}, {25, 50}, {0, 0}}, heights); diff != "" || c.Top != 6000 {
		t.Errorf("the top is %d; %s", c.Top, diff)
	}
}

func TestAShortenedLadderStillCountsThosePastItsEnd(t *testing.T) {
	got := newLadders(wire.Status{Ladders: map[string][]wire.Duration{"idle": {0}, "shop": {0, anHour}},
		Rungs: []wire.RungCount{{Profile: "shop", Pending: 1}, {Profile: "shop", Rung: 1, Pending: 1000}, {Profile: "shop", Rung: 5, Pending: 7}}})
	wanted := []ladder{
		{Profile: "shop", Pending: 1008, Beyond: 7, Length: anHour, Rungs: []rung{{1, 0, 1, 1}, {2, anHour, 1000, 100}}},
		{Profile: "idle", Rungs: []rung{{Attempt: 1}}},
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Error(diff)
	}
}
