SELECT created FROM redial_notifications WHERE id = {{.Bind .In}} AND namespace = {{.Namespace}} ORDER BY created
