{{/* It names the table of notifications too, so that it fails or waits whenever a read of them would. */ -}}
SELECT identity, commits FROM redial_namespaces
WHERE name = {{.Namespace}} AND NOT EXISTS (SELECT 1 FROM redial_notifications WHERE id = '')
