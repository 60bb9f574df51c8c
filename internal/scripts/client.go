package scripts

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

func newClient(options Options) (redis.UniversalClient, error) {
	// The parsers' own errors may quote the password.
	malformed := errors.New("is not a URL of the form redis[s]://user:password@host:port/db, or has an unknown parameter")
	switch options.Mode {
	case "", "single":
		o, err := redis.ParseURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs = options.RootCAs
		}
		return redis.NewClient(o), nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		if o.MasterName == "" {
			return nil, errors.New("needs ?master_name=NAME under Sentinel")
		}
		if o.ReplicaOnly || o.RouteRandomly || o.RouteByLatency { // the library panics at the last two
			return nil, errors.New("cannot have replica_only, route_randomly or route_by_latency: the scripts run only on the master")
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs, o.TLSConfig.ServerName = options.RootCAs, "" // each node has its own name
		}
		return redis.NewFailoverClient(o), nil
	case "cluster":
		o, err := redis.ParseClusterURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs, o.TLSConfig.ServerName = options.RootCAs, ""
		}
		return redis.NewClusterClient(o), nil
	}
	return nil, fmt.Errorf("has the mode %q, which is none of single, sentinel and cluster", options.Mode)
}
