package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/redial-notifier/redial/notifier/wire"
)

type exhaustedPage struct {
	Hosts              []exhaustedHost
	Sum                int // of the groups listed
	Groups, GroupTotal int
}

// exhaustedHost is a host's exhausted notifications, whatever their causes.
type exhaustedHost struct {
	wire.Cause // its Outcome is empty unless there is only one
	Causes     []wire.Cause
}

func (c *console) exhausted(v *visit) error {
	groups, err := c.engine.Causes(v.Context())
	if err != nil {
		return err
	}
	page, places := exhaustedPage{Groups: len(groups.Items), GroupTotal: groups.Total}, map[string]int{}
	for _, group := range groups.Items {
		page.Sum += group.Count
		if place, isListed := places[group.Host]; isListed {
			host := &page.Hosts[place]
			host.Outcome, host.Count, host.Causes = "", host.Count+group.Count, append(host.Causes, group)
		} else {
			places[group.Host] = len(page.Hosts)
			page.Hosts = append(page.Hosts, exhaustedHost{Cause: group, Causes: []wire.Cause{group}})
		}
	}
	slices.SortStableFunc(page.Hosts, func(a, b exhaustedHost) int { return cmp.Compare(b.Count, a.Count) })
	return render(v, http.StatusOK, "exhausted", page)
}
