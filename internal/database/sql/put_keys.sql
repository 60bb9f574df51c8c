INSERT INTO redial_merchant_keys (namespace, merchant, version, sealed)
VALUES {{range $i, $row := .In}}{{if $i}}, {{end}}($1, {{$row}}){{end}}
ON CONFLICT (merchant, namespace) DO UPDATE SET version = excluded.version, sealed = excluded.sealed
