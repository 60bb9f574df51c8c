UPDATE redial_notifications SET
  state = {{.Bind .In.State}}, finished = {{.Bind .In.Finished}}, counting = {{.Bind .In.Counting}},
  host = {{.Bind .In.Host}}, merchant = {{.Bind .In.Merchant}}, reference = {{.Bind .In.Reference}},
  {{template "content" .}}
