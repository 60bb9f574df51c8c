package portal

import (
	"net/http"
	"slices"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
)

type keysPage struct{ wire.MerchantKeys }

// Signs is false for a key whose scheme no profile has, or has room for one signature, which a newer key makes.
func (p keysPage) Signs(key wire.MerchantKey) bool {
	newest := slices.IndexFunc(p.Items, func(other wire.MerchantKey) bool { return other.Scheme == key.Scheme })
	return !key.Unused && (key.Scheme != webhook.SchemeWeChatPay || p.Items[newest].ID == key.ID)
}

func keys(v *visit) error {
	listed, err := v.merchant.Keys()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "keys", keysPage{listed})
}
