SELECT CAST(coalesce(sum(kept), 0) AS bigint) FROM redial_totals WHERE namespace = {{.Namespace}} AND kind = 'day'
