DELETE FROM redial_notifications WHERE finished <= {{.Bind .In}} AND namespace = {{.Namespace}}
RETURNING created, merchant, host, counting
