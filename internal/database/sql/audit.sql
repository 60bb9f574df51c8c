{{/* An entry is the first row of its run, with the amounts of all. */ -}}
SELECT id, at, actor, action, target, detail,
  (SELECT CAST(sum(amount) AS bigint) FROM redial_audit AS part WHERE part.run = entry.run AND part.namespace = entry.namespace)
FROM redial_audit AS entry
WHERE id >= {{.Bind .In.From}} AND id < {{.Bind .In.Before}} AND namespace = {{.Namespace}}
  {{- with .In.By}} AND actor = {{$.Bind .}}{{end}}
  {{- with .In.Action}} AND action = {{$.Bind .}}{{end}}
  {{- with .In.Target}} AND target = {{$.Bind .}}{{end}}
  AND NOT EXISTS (SELECT 1 FROM redial_audit AS part WHERE part.run = entry.run AND part.namespace = entry.namespace AND part.id < entry.id)
ORDER BY id DESC LIMIT {{.In.Limit}}
