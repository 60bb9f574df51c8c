SELECT coalesce(max(version), 0) FROM redial_merchant_keys WHERE namespace = {{.Namespace}}
