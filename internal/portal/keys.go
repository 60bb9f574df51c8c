package portal

import "net/http"

func keys(v *visit) error {
	listed, err := v.merchant.Keys()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "keys", listed)
}
