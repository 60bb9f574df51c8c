package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/wire"
)

// segment also escapes dots, or a merchant named ".." would be taken for a step up the path.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func merchantPath(merchant, rest string) (string, error) {
	if err := input.ValidateMerchant(merchant); err != nil {
		return "", &Error{Status: http.StatusBadRequest, Detail: err.Error()}
	}
	return "/v1/merchants/" + segment(merchant) + rest, nil
}

// AddKey makes or imports a signing key for a merchant. It rotates them if the request has RetireOthersAfter.
// It is not repeated: after ErrUnavailable the key may exist, so list the keys first.
func (c *Client) AddKey(ctx context.Context, merchant string, request wire.KeyRequest) (wire.NewKey, error) {
	path, err := merchantPath(merchant, "/keys")
	if err != nil {
		return wire.NewKey{}, err
	}
	return post[wire.NewKey](ctx, c, c.once, path, request)
}

// ImportKeys gives up to wire.MaxBatch merchants the keys of their files in a secrets_dir.
func (c *Client) ImportKeys(ctx context.Context, request wire.KeyImport) (wire.KeyImportResult, error) {
	return post[wire.KeyImportResult](ctx, c, c.patient, "/v1/keys/import", request)
}

// Keys lists a merchant's keys, without their secrets.
func (c *Client) Keys(ctx context.Context, merchant string) (wire.MerchantKeys, error) {
	path, err := merchantPath(merchant, "/keys")
	if err != nil {
		return wire.MerchantKeys{}, err
	}
	return get[wire.MerchantKeys](ctx, c, path)
}

// DeleteKey ends one of a merchant's keys at once.
func (c *Client) DeleteKey(ctx context.Context, merchant, id string) error {
	if id == "" {
		return &Error{Status: http.StatusBadRequest, Detail: "id: is empty"}
	}
	path, err := merchantPath(merchant, "/keys/"+segment(id))
	if err != nil {
		return err
	}
	answer, err := c.call(ctx, c.once, http.MethodDelete, path, nil)
	if err != nil {
		return err
	}
	return answer.Close()
}

// PortalLink returns a link that lets whoever has it into a merchant's portal.
func (c *Client) PortalLink(ctx context.Context, merchant string, request wire.PortalRequest) (wire.PortalLink, error) {
	path, err := merchantPath(merchant, "/portal")
	if err != nil {
		return wire.PortalLink{}, err
	}
	return post[wire.PortalLink](ctx, c, c.patient, path, request)
}

// EndPortalSessions ends all of a merchant's links and sessions.
// It is not repeated, as a repeat would report that there were none. After ErrUnavailable it is safe to call again.
func (c *Client) EndPortalSessions(ctx context.Context, merchant string) (wire.EndedLinks, error) {
	path, err := merchantPath(merchant, "/portal")
	if err != nil {
		return wire.EndedLinks{}, err
	}
	return exchange[wire.EndedLinks](ctx, c, c.once, http.MethodDelete, path, nil)
}
