SELECT count(*) FROM (
  SELECT 1 FROM redial_notifications
  WHERE created >= {{.Bind .In.After.Created}} AND created < {{.Bind .In.Before.Created}} AND
  {{- if .In.FromReference}}
    day IN (SELECT totals.day {{template "days" .}}) AND {{template "references" .}}
  {{- else}}
    namespace = {{.Namespace}} AND {{template "in states" .}} {{template "merchant or host" .}}
  {{- end}}
  LIMIT {{.In.Limit}}
) AS matches
