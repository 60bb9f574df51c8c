{{/* What several queries share. Those that speak of a search take Go's search as their input. */}}

{{define "record"}}id, created, state, finished, host, merchant, reference, details, head{{end}}

{{define "order"}}ORDER BY created{{template "direction" .}}, id{{template "direction" .}}{{end}}

{{define "direction"}}{{if not .In.OldestFirst}} DESC{{end}}{{end}}

{{/* The first two conditions are for the index. The ids only break ties, so no index needs them. */}}
{{define "between positions" -}}
  created >= {{.Bind .In.After.Created}} AND created <= {{.Bind .In.Before.Created}}
  AND (created > {{.Bind .In.After.Created}} OR id > {{.Bind .In.After.ID}})
  AND (created < {{.Bind .In.Before.Created}} OR id < {{.Bind .In.Before.ID}})
{{- end}}

{{/* It leaves out the rows that share a position's microsecond, and so needs only the index. */}}
{{define "between times"}}created > {{.Bind .In.After.Created}} AND created < {{.Bind .In.Before.Created}}{{end}}

{{define "merchant or host" -}}
  {{with .In.Merchant}}AND merchant = {{$.Bind .}}{{end}} {{with .In.Host}}AND host = {{$.Bind .}}{{end}}
{{- end}}

{{define "in states"}}state IN ({{range $i, $state := .In.States}}{{if $i}}, {{end}}{{$.Bind $state}}{{end}}){{end}}

{{/* The index of references serves a query only if it names the days one by one. */}}
{{define "days" -}}
  FROM redial_totals AS totals WHERE totals.namespace = {{.Namespace}} AND kind = 'day'
  AND totals.day >= {{.Bind .In.FirstDay}} AND totals.day <= {{.Bind .In.LastDay}}
{{- end}}

{{/* It names the states that it does not want, and hides the merchant in a CASE, or a planner could take the index of either. */}}
{{define "references" -}}
  namespace = {{.Namespace}} AND reference >= {{.Bind .In.FromReference}} AND reference < {{.Bind .In.ToReference}}
  AND state NOT IN ({{range $i, $state := .In.OtherStates}}{{if $i}}, {{end}}{{$.Bind $state}}{{end}})
  {{- with .In.Merchant}} AND CASE WHEN merchant = {{$.Bind .}} THEN 1 ELSE 0 END = 1{{end}}
{{- end}}

{{/* The end of an update, which takes Go's update as its input. */}}
{{define "content" -}}
  details = {{.Bind .In.Details}}, history = {{.Bind .In.History}}
  {{- if .In.Head}}, head = {{.Bind .In.Head}}, body = {{.Bind .In.Body}}{{end}}
WHERE id = {{.Bind .In.ID}} AND namespace = {{.Namespace}} AND created = {{.Bind .In.Created}}
{{- end}}
