SELECT {{template "record"}}, history FROM redial_notifications
WHERE id >= {{.Bind .In.After.ID}} AND namespace = {{.Namespace}} AND (id > {{.Bind .In.After.ID}} OR created > {{.Bind .In.After.Created}})
ORDER BY id, namespace, created LIMIT {{.In.Limit}}
