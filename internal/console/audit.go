package console

import (
	"net/http"
	"slices"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier/wire"
)

type auditPage struct {
	wire.AuditQuery
	wire.AuditPage
	Problem string
}

// From is the address of the same list from a cursor on.
func (p auditPage) From(cursor string) string {
	p.Cursor, p.Limit = cursor, 0
	return web.WithQuery("/audit", p.Values())
}

// IsAboutOne reports whether an entry's target is a notification's id.
func (auditPage) IsAboutOne(entry wire.AuditEntry) bool {
	return entry.Count == nil && slices.Contains([]string{"retry", "retarget", "cancel", "erase"}, entry.Action)
}

func (c *console) audit(v *visit) (err error) {
	var page auditPage
	page.AuditQuery, err = input.ParseAuditQuery(asTyped(v.URL.Query()))
	if err == nil {
		page.Limit = pageSize
		page.AuditPage, err = c.engine.Audit(v.Context(), page.AuditQuery)
	}
	if isInvalid(err) {
		page.Problem = err.Error()
		return render(v, http.StatusBadRequest, "audit", page)
	} else if err != nil {
		return err
	}
	return render(v, http.StatusOK, "audit", page)
}
