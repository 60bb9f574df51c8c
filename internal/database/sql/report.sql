{{/* One statement sees the totals and the rows as of one moment. The numbers are those of Go's counting. */ -}}
{{$byDay := eq .In.By "day" -}}
SELECT {{if $byDay}}day, ''{{else}}0, name{{end}}, sum(delivered), sum(first_try), sum(exhausted), sum(cancelled) FROM (
  SELECT day, name, delivered, first_try, exhausted, cancelled FROM redial_totals
  WHERE namespace = {{.Namespace}} AND kind = {{.Bind (print .In.By)}} AND day >= {{.Bind .In.FirstDay}} AND day < {{.Bind .In.ToDay}}
{{- range .In.Corrections}}{{$one := 1}}{{if .Subtract}}{{$one = -1}}{{end}}
  UNION ALL
  SELECT day, {{if eq $.In.By "host"}}host{{else}}merchant{{end}},
    CASE WHEN counting IN (1, 2) THEN {{$one}} ELSE 0 END, CASE WHEN counting = 1 THEN {{$one}} ELSE 0 END,
    CASE WHEN counting = 3 THEN {{$one}} ELSE 0 END, CASE WHEN counting = 4 THEN {{$one}} ELSE 0 END
  FROM redial_notifications
  WHERE state IN ('delivered', 'exhausted', 'cancelled') AND namespace = {{$.Namespace}} AND created >= {{$.Bind .From}} AND created < {{$.Bind .To}}
{{- end}}
) AS parts
GROUP BY {{if $byDay}}day{{else}}name{{end}}
HAVING sum(delivered) + sum(exhausted) + sum(cancelled) > 0
ORDER BY {{if $byDay}}day{{else}}name{{end}}
