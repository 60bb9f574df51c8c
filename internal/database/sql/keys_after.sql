SELECT merchant, version, sealed FROM redial_merchant_keys
WHERE namespace = {{.Namespace}} AND version > {{.Bind .In.Version}} ORDER BY version LIMIT {{.In.Limit}}
