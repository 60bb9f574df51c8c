SELECT {{template "record"}}, history, counting FROM redial_notifications
WHERE namespace = $1 AND id IN ({{range $i, $row := .In}}{{if $i}}, {{end}}{{$row}}{{end}})
