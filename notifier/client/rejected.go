package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/redial-notifier/redial/notifier/wire"
)

func rejectedPath(key string) string { return "/v1/rejected/messages/" + url.PathEscape(key) }

// Rejected returns the oldest messages that intake refused, and leaves them in their queue.
func (c *Client) Rejected(ctx context.Context, limit int) (wire.List[wire.Rejected], error) {
	return c.RejectedAfter(ctx, "", limit)
}

// RejectedAfter is Rejected for the page that follows a cursor.
func (c *Client) RejectedAfter(ctx context.Context, cursor string, limit int) (wire.List[wire.Rejected], error) {
	return get[wire.List[wire.Rejected]](ctx, c, "/v1/rejected?"+wire.Query{Limit: limit, Cursor: cursor}.Values().Encode())
}

// GetRejected returns one rejected message whole, with its credentials masked.
func (c *Client) GetRejected(ctx context.Context, key string) (wire.Rejected, error) {
	return get[wire.Rejected](ctx, c, rejectedPath(key))
}

// DownloadRejected returns one rejected message byte for byte. Only an operator may have it.
func (c *Client) DownloadRejected(ctx context.Context, key string) ([]byte, error) {
	answer, err := c.call(ctx, c.patient, http.MethodGet, rejectedPath(key)+"/body", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Close() }()
	body, err := io.ReadAll(answer)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return body, nil
}

// RemoveRejected removes the rejected messages that have these keys.
func (c *Client) RemoveRejected(ctx context.Context, keys []string) (wire.RejectedResults, error) {
	return post[wire.RejectedResults](ctx, c, c.once, "/v1/rejected/remove", wire.RejectedKeys{Keys: keys})
}

// ResendRejected gives rejected messages to intake again, and removes those that it accepts.
func (c *Client) ResendRejected(ctx context.Context, keys []string) (wire.RejectedResults, error) {
	return post[wire.RejectedResults](ctx, c, c.once, "/v1/rejected/resend", wire.RejectedKeys{Keys: keys})
}

// ClearRejected removes the oldest rejected messages, whichever they are by now, and returns them.
func (c *Client) ClearRejected(ctx context.Context, limit int) (wire.List[wire.Rejected], error) {
	return post[wire.List[wire.Rejected]](ctx, c, c.once, "/v1/rejected/clear", map[string]int{"limit": limit})
}
