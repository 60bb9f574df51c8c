{{/* Each state has its own part of an index, which gives its rows in order. */ -}}
SELECT * FROM (
{{- range $i, $state := .In.States}}{{if $i}} UNION ALL{{end}}
  SELECT * FROM (
    SELECT {{template "record"}} FROM redial_notifications
    WHERE namespace = {{$.Namespace}} AND state = {{$.Bind $state}} {{template "merchant or host" $}} AND {{template "between positions" $}}
    {{template "order" $}} LIMIT {{$.In.Limit}}
  ) AS of_one_state
{{- end}}
) AS of_all_states
{{template "order" .}} LIMIT {{.In.Limit}}
