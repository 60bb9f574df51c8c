SELECT max(finished) FROM (
  SELECT finished FROM redial_notifications WHERE finished < {{.Bind .In.Before}} AND namespace = {{.Namespace}}
  ORDER BY finished LIMIT {{.In.Limit}}
) AS oldest
