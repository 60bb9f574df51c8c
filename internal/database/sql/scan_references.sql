{{/* The inner query finds from the index alone at what time the page ends, so that only the page's own rows are read. */ -}}
SELECT {{template "record"}} FROM redial_notifications
WHERE day IN (SELECT totals.day {{template "days" .}}) AND {{template "references" .}} AND {{template "between positions" .}}
  AND created {{if .In.OldestFirst}}<={{else}}>={{end}} coalesce((
    SELECT created FROM redial_notifications
    WHERE day IN (SELECT totals.day {{template "days" .}}) AND {{template "references" .}} AND {{template "between times" .}}
    ORDER BY created{{template "direction" .}} LIMIT 1 OFFSET {{.In.Limit}}
  ), {{if .In.OldestFirst}}{{.Bind .In.Before.Created}}{{else}}{{.Bind .In.After.Created}}{{end}})
{{template "order" .}} LIMIT {{.In.Limit}}
