{{/* The order makes PostgreSQL use the index, whatever it expects to find. */ -}}
SELECT count(*) > 0 FROM (
  SELECT id FROM redial_audit WHERE id < {{.Bind .In}} AND namespace = {{.Namespace}} ORDER BY id LIMIT 1
) AS oldest
