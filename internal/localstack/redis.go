package localstack

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Redis is a private Redis server with its append-only file on.
type Redis struct {
	*Process
	Dir       string
	Port      int
	arguments []string
}

// StartRedis puts arguments first on the server's command line, so the first may be a config file.
func StartRedis(ctx context.Context, dir string, arguments ...string) (*Redis, error) {
	r := &Redis{Dir: dir, Port: FreePort(), arguments: arguments}
	if err := r.Restart(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// URL is the value for redis.url.
func (r *Redis) URL() string { return "redis://" + Loopback(r.Port) + "/0" }

// Restart brings back a server that was stopped or killed, on the same port and with whatever Dir holds.
func (r *Redis) Restart(ctx context.Context) error {
	program, err := find("redis-server")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	command := exec.Command(program, r.arguments...)
	command.Args = append(command.Args, "--bind", "127.0.0.1", "--port", strconv.Itoa(r.Port), "--dir", r.Dir, "--appendonly", "yes", "--save", "")
	r.Process, err = Spawn(command, filepath.Join(r.Dir, "log"))
	if err != nil {
		return err
	}
	return r.Await(ctx, func() error {
		if err := dial(r.Port); err != nil {
			return err
		}
		client := redis.NewClient(&redis.Options{Addr: Loopback(r.Port), MaxRetries: -1})
		defer func() { _ = client.Close() }()
		return client.Ping(ctx).Err() // fails while the data is loading
	})
}
