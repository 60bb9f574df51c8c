INSERT INTO redial_notifications
  (namespace, id, created, day, merchant, reference, state, finished, counting, host, details, history, head, body)
VALUES {{range $i, $row := .In}}{{if $i}}, {{end}}($1, {{$row}}){{end}}
