INSERT INTO redial_audit (namespace, id, run, at, actor, action, target, detail, amount)
VALUES {{range $i, $row := .In}}{{if $i}}, {{end}}($1, {{$row}}){{end}}
ON CONFLICT DO NOTHING
