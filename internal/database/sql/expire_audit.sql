DELETE FROM redial_audit WHERE namespace = {{.Namespace}} AND id IN (
  SELECT id FROM redial_audit WHERE id < {{.Bind .In}} AND namespace = {{.Namespace}} ORDER BY id LIMIT 5000
)
