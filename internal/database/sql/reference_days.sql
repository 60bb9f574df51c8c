{{/* Finds the day by which the matches fill a page. It counts each day's in turn, up to a page of them, and stops there. */ -}}
SELECT day FROM (
  SELECT totals.day, sum((
    SELECT count(*) FROM (
      SELECT 1 FROM redial_notifications
      WHERE day = totals.day AND {{template "references" .}} AND {{template "between times" .}} LIMIT {{.In.Limit}}
    ) AS matches
  )) OVER (ORDER BY totals.day{{template "direction" .}} ROWS UNBOUNDED PRECEDING) AS so_far
  {{template "days" .}}
) AS days
WHERE so_far >= {{.In.Limit}} LIMIT 1
