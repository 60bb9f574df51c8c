DELETE FROM redial_totals
WHERE namespace = {{.Namespace}} AND kind IN ('day', 'merchant', 'host') AND day = {{.Bind .In}} AND kept = 0
