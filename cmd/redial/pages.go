package main

import (
	"errors"

	"github.com/redial-notifier/redial/notifier/wire"
)

// collect follows a cursor until it has limit items or the list ends, as a page may be short and the limit may be more than a page.
// It returns the cursor from which to go on.
func collect[Item wire.Record | wire.Rejected | wire.AuditEntry](limit int, cursor string,
	fetch func(limit int, cursor string) (page []Item, next string, _ error)) (items []Item, next string, _ error) {
	if limit < 1 {
		return nil, "", errors.New("--limit: must be at least 1")
	}
	items = []Item{} // an empty list is [] in JSON
	for more := true; more; more = cursor != "" && len(items) < limit {
		page, next, err := fetch(min(limit-len(items), wire.MaxBatch), cursor)
		if err != nil {
			return nil, "", err
		}
		items, cursor = append(items, page...), next
	}
	return items, cursor, nil
}
