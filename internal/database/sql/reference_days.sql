{{/* Counts each day's matches, up to a page of them, in the order of the search. */ -}}
SELECT totals.day, (
  SELECT count(*) FROM (
    SELECT 1 FROM redial_notifications
    WHERE day = totals.day AND {{template "references" .}} AND {{template "between times" .}} LIMIT {{.In.Limit}}
  ) AS matches
)
{{template "days" .}}
ORDER BY totals.day{{template "direction" .}}
