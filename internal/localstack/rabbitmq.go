package localstack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitMQOptions describe one node.
type RabbitMQOptions struct {
	Dir     string
	Port    int       // any free one if zero
	Config  string    // more lines for rabbitmq.conf
	Plugins []string  // to enable, of those that come with RabbitMQ
	Name    string    // of the node; needed only in a cluster
	Peer    *RabbitMQ // a node whose cookie and port mapper to share, so that the two can form a cluster
	// AllCores is for a benchmark. Any other node gets one scheduler, because on a busy machine several wait minutes for each other to start it.
	AllCores bool
}

// RabbitMQ is a private RabbitMQ node. Process is the node's own.
type RabbitMQ struct {
	*Process
	Dir  string
	Port int

	program    string
	env        []string
	cookie     string
	mapper     *Process // Erlang's epmd, which would otherwise start itself as a daemon and stay behind
	mapperPort int
}

const rabbitMQConfig = `listeners.tcp.1 = %s
log.console = true
log.console.level = warning
log.file = false
%s
`

// advancedConfig drains a burst from a tier two to three times faster than the default of 32.
const advancedConfig = "[{rabbit, [{dead_letter_worker_consumer_prefetch, 1000}]}].\n"

// StartRabbitMQ returns once the node accepts a declaration.
func StartRabbitMQ(ctx context.Context, options RabbitMQOptions) (*RabbitMQ, error) {
	r := &RabbitMQ{Dir: options.Dir, Port: cmp.Or(options.Port, FreePort()), cookie: rand.Text(), mapperPort: FreePort()}
	if options.Peer != nil {
		r.cookie, r.mapperPort = options.Peer.cookie, options.Peer.mapperPort
	}
	err := r.prepare(options)
	if err == nil && options.Peer == nil {
		err = r.startMapper(ctx)
	}
	if err == nil {
		err = r.Restart(ctx)
	}
	if err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// prepare points every path into Dir, so that nothing of a system-wide RabbitMQ is read or written.
func (r *RabbitMQ) prepare(options RabbitMQOptions) (err error) {
	r.program, err = find("rabbitmq-server")
	if err != nil {
		return err
	}
	in := func(name string) string { return filepath.Join(r.Dir, name) }
	const loopbackOnly = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
	const oneScheduler = " +S 1:1 +stbt u" // unbound, or RabbitMQ would tie every such node to the same core
	serverArguments := "-noinput " + loopbackOnly
	if !options.AllCores {
		serverArguments += oneScheduler
	}
	r.env = []string{
		"PATH=" + filepath.Dir(r.program) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + r.Dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + strconv.Itoa(r.mapperPort), "ERL_CRASH_DUMP=" + in("crash.dump"),
		"RABBITMQ_NODENAME=" + cmp.Or(options.Name, "redial") + "@localhost", "RABBITMQ_DIST_PORT=" + strconv.Itoa(FreePort()),
		"RABBITMQ_CONF_ENV_FILE=" + in("env.conf"), "RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + in("plugins"),
		"RABBITMQ_MNESIA_BASE=" + r.DataDir(), "RABBITMQ_LOG_BASE=" + in("logs"),
		// With input allowed the script becomes the node, so that its pid is the node's.
		"RABBITMQ_ALLOW_INPUT=1", "RABBITMQ_CTL_ERL_ARGS=" + loopbackOnly + oneScheduler,
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=" + serverArguments,
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	for name, content := range map[string]string{
		"rabbitmq.conf": fmt.Sprintf(rabbitMQConfig, Loopback(r.Port), options.Config), "advanced.config": advancedConfig,
		"plugins": "[" + strings.Join(options.Plugins, ",") + "].\n", "env.conf": "", ".erlang.cookie": r.cookie,
	} {
		err = errors.Join(err, os.WriteFile(in(name), []byte(content), 0o600))
	}
	return err
}

func (r *RabbitMQ) command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Env, command.Dir = r.env, r.Dir
	return command
}

func (r *RabbitMQ) startMapper(ctx context.Context) error {
	program, err := find("epmd", filepath.Dir(r.program))
	if err != nil {
		return err
	}
	r.mapper, err = Spawn(r.command(context.WithoutCancel(ctx), program), filepath.Join(r.Dir, "epmd.log"))
	if err != nil {
		return err
	}
	return r.mapper.Await(ctx, func() error { return dial(r.mapperPort) })
}

// URL is an entry for rabbitmq.urls.
func (r *RabbitMQ) URL() string { return "amqp://guest:guest@" + Loopback(r.Port) + "/%2F" }

// DataDir holds everything that the node has stored.
func (r *RabbitMQ) DataDir() string { return filepath.Join(r.Dir, "data") }

// Restart brings back a node that was killed, on the same port and with whatever DataDir holds.
func (r *RabbitMQ) Restart(ctx context.Context) (err error) {
	r.Process, err = Spawn(r.command(context.WithoutCancel(ctx), r.program), filepath.Join(r.Dir, "log"))
	if err != nil {
		return err
	}
	return r.Await(ctx, func() error { // the port opens before the node is ready
		connection, err := amqp.Dial(r.URL())
		if err != nil {
			return err
		}
		defer func() { _ = connection.Close() }()
		channel, err := connection.Channel()
		if err == nil {
			_, err = channel.QueueDeclare("", false, true, true, false, nil)
		}
		return err
	})
}

// Control runs rabbitmqctl against the node, and returns what it printed.
func (r *RabbitMQ) Control(ctx context.Context, arguments ...string) (string, error) {
	return r.Tool(ctx, "rabbitmqctl", arguments...)
}

// Tool is Control for any of RabbitMQ's commands, such as rabbitmq-queues.
func (r *RabbitMQ) Tool(ctx context.Context, name string, arguments ...string) (string, error) {
	output, err := r.command(ctx, filepath.Join(filepath.Dir(r.program), name), arguments...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", name, arguments[0], err, output)
	}
	return string(output), err
}

// Stop ends the node, and then its port mapper.
func (r *RabbitMQ) Stop() {
	r.Process.Stop()
	r.mapper.Kill()
}
