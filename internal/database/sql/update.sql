UPDATE redial_notifications SET
  state = {{.Bind .In.State}}, finished = {{.Bind .In.Finished}}, counting = {{.Bind .In.Counting}},
  host = {{.Bind .In.Host}}, merchant = {{.Bind .In.Merchant}}, reference = {{.Bind .In.Reference}},
  details = {{.Bind .In.Details}}, history = {{.Bind .In.History}}
  {{- if .In.Head}}, head = {{.Bind .In.Head}}, body = {{.Bind .In.Body}}{{end}}
WHERE id = {{.Bind .In.ID}} AND namespace = {{.Namespace}} AND created = {{.Bind .In.Created}}
