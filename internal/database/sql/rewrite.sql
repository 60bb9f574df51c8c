UPDATE redial_notifications SET {{template "content" .}}
