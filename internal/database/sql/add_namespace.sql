INSERT INTO redial_namespaces (name, identity, commits) VALUES ({{.Namespace}}, {{.Bind .In}}, 0) ON CONFLICT DO NOTHING
