package store

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/scripts"
)

const unreadSettings = "Redial could not read Redis's settings, so it cannot tell whether Redis may evict records or forget changes: " +
	"allow it INFO, or check yourself that maxmemory-policy is noeviction and appendonly is yes"

// Warnings names the settings of this Redis that can lose data. It reads INFO, as hosted Redis hides CONFIG.
func (s *Store) Warnings(ctx context.Context) ([]string, error) {
	var node redis.Cmdable = s.runner.Client
	if cluster, ok := s.runner.Client.(*redis.ClusterClient); ok {
		master, err := cluster.MasterForKey(ctx, s.runner.Prefix)
		if err != nil {
			return nil, &scripts.AwayError{Err: err}
		}
		node = master
	}
	info, err := node.Info(ctx).Result()
	if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") { // by an ACL, or by rename-command
		return []string{unreadSettings}, nil
	} else if err != nil {
		return nil, &scripts.AwayError{Err: err}
	}
	return warningsIn(info), nil
}

func warningsIn(info string) (warnings []string) {
	has := func(line string) bool { return strings.Contains(info, "\n"+line) }
	if has("redis_version:6.") || has("redis_version:5.") {
		warnings = append(warnings, "Redis is too old to run Redial's scripts: use 7.0 or later")
	}
	if !has("maxmemory_policy:") || !has("aof_enabled:") { // some hosted servers leave lines out
		warnings = append(warnings, unreadSettings)
	}
	// A volatile policy evicts only keys with a TTL. Those hold statistics and rate limits, and never a record or a tombstone.
	if has("maxmemory_policy:allkeys") {
		warnings = append(warnings, "Redis may evict records: set maxmemory-policy to noeviction")
	}
	if has("aof_enabled:0") {
		warnings = append(warnings, "Redis does not persist each change, so a restart forgets deliveries and cancellations: set appendonly to yes")
	}
	return warnings
}
