{{/* It names the days one by one, so that it reads only this merchant's totals. */ -}}
SELECT coalesce(sum(delivered), 0), coalesce(sum(exhausted), 0) FROM redial_totals
WHERE namespace = {{.Namespace}} AND kind = 'merchant' AND name = {{.Bind .In.Merchant}}
  AND day IN ({{range $i, $day := .In.Days}}{{if $i}}, {{end}}{{$.Bind $day}}{{end}})
