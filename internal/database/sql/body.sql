SELECT body FROM redial_notifications WHERE id = {{.Bind .In.ID}} AND namespace = {{.Namespace}} AND created = {{.Bind .In.Created}}
