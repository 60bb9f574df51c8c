INSERT INTO redial_totals AS totals (namespace, kind, day, name, kept, delivered, first_try, exhausted, cancelled)
VALUES {{range $i, $row := .In}}{{if $i}}, {{end}}($1, {{$row}}){{end}}
ON CONFLICT (namespace, kind, day, name) DO UPDATE SET
  kept = totals.kept + excluded.kept, delivered = totals.delivered + excluded.delivered, first_try = totals.first_try + excluded.first_try,
  exhausted = totals.exhausted + excluded.exhausted, cancelled = totals.cancelled + excluded.cancelled
