SELECT coalesce(max(version_id), 0) FROM redial_migrations
