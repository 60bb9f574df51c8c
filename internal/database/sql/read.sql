SELECT {{template "record"}}, history, length(head) + length(body),
  CASE WHEN length(head) + length(body) <= {{.Bind .In.MaxBytes}} THEN body END
FROM redial_notifications
WHERE id = {{.Bind .In.ID}} AND namespace = {{.Namespace}} {{with .In.Created}}AND created = {{$.Bind .}}{{end}}
ORDER BY created DESC LIMIT 1
