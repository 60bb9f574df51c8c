UPDATE redial_namespaces SET commits = commits + {{.Bind .In}} WHERE name = {{.Namespace}} RETURNING commits
