package rig

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Redial is one `redial serve`. Process is nil until it is launched.
type Redial struct {
	*localstack.Process
	// Binary is the program that this instance runs. Set it before a launch to run another build, such as a release.
	Binary string
	Dir    string // holds config.toml
	URL    string
	API    *client.Client
	// Env is the REDIAL_* variables, which say where things are, so that a test's config file has only what it is about.
	Env map[string]string

	t testing.TB
}

// New prepares an instance in a new namespace of the shared servers.
func New(t testing.TB, config string) *Redial {
	t.Helper()
	return prepare(t, config, map[string]string{
		"REDIAL_NAMESPACE": "t" + strings.ToLower(rand.Text()[:10]), "REDIAL_DELIVERY_ALLOW_NETWORKS": "127.0.0.0/8",
		"REDIAL_RABBITMQ_URLS": Shared.RabbitMQ.URL(), "REDIAL_REDIS_URL": Shared.Redis.URL(),
	})
}

// Sibling prepares another instance with the same namespace and servers.
func (r *Redial) Sibling(config string) *Redial { return prepare(r.t, config, maps.Clone(r.Env)) }

func prepare(t testing.TB, config string, env map[string]string) *Redial {
	env["REDIAL_HTTP_LISTEN"] = localstack.Loopback(localstack.FreePort())
	if env["REDIAL_PORTAL_LISTEN"] != "" { // it is a sibling's
		env["REDIAL_PORTAL_LISTEN"] = localstack.Loopback(localstack.FreePort())
	}
	r := &Redial{t: t, Binary: Binary, Dir: t.TempDir(), URL: "http://" + env["REDIAL_HTTP_LISTEN"], Env: env}
	r.API = r.Client("")
	r.Write("config.toml", config)
	t.Cleanup(func() {
		if r.Process == nil {
			return
		}
		r.Kill()
		log := r.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("redial had a race or a panic:\n%s", log)
		} else if t.Failed() {
			t.Logf("the end of redial's log:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	return r
}

// Namespace starts the names of the instance's queues.
func (r *Redial) Namespace() string { return r.Env["REDIAL_NAMESPACE"] }

// Client calls the instance with a token.
func (r *Redial) Client(token string) *client.Client {
	api, err := client.New(r.URL, client.Options{Token: token})
	Check(r.t, err)
	return api
}

// Write puts a file beside the config, or replaces the config.
func (r *Redial) Write(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.Dir, name)
	Check(r.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// Reload is Write, and waits until the running instance has taken the change.
func (r *Redial) Reload(name, content string) {
	r.t.Helper()
	before := strings.Count(r.Log(), "config reloaded")
	r.Write(name, content)
	Eventually(r.t, "the config is reloaded", func() bool { return strings.Count(r.Log(), "config reloaded") > before })
}

// Command is the binary, in the instance's directory and with its variables.
func (r *Redial) Command(arguments ...string) *exec.Cmd {
	command := exec.Command(r.Binary, arguments...)
	command.Dir, command.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TZ=UTC", "GORACE=atexit_sleep_ms=0"}
	for name, value := range r.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// Launch starts the instance, or starts it again, and waits only until it is alive.
func (r *Redial) Launch() *Redial {
	r.t.Helper()
	var err error
	r.Process, err = localstack.Spawn(r.Command("serve"), filepath.Join(r.Dir, "log"))
	Check(r.t, err)
	Check(r.t, r.Await(r.t.Context(), func() error { return r.probe("/healthz") }))
	return r
}

// Start is Launch, and waits until the instance is ready.
func (r *Redial) Start() *Redial {
	r.t.Helper()
	r.Launch()
	Eventually(r.t, "redial is ready", r.Ready)
	return r
}

// Ready asks /readyz.
func (r *Redial) Ready() bool { return r.probe("/readyz") == nil }

func (r *Redial) probe(path string) error {
	response, err := http.Get(r.URL + path)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// Send submits a notification, and returns its id.
func (r *Redial) Send(notification wire.Notification) string {
	r.t.Helper()
	record, err := r.API.Send(r.t.Context(), notification)
	Check(r.t, err)
	return record.ID
}

// Record waits until a record is as wanted, and returns it.
func (r *Redial) Record(id, what string, wanted func(wire.Record) bool) (record wire.Record) {
	r.t.Helper()
	Eventually(r.t, id+" "+what, func() bool {
		var err error
		record, err = r.API.Get(r.t.Context(), id)
		return err == nil && wanted(record)
	})
	return record
}

// Reaches waits until a record is in a state, and returns it.
func (r *Redial) Reaches(id string, state wire.State) wire.Record {
	r.t.Helper()
	return r.Record(id, "is "+string(state), func(record wire.Record) bool { return record.State == state })
}

// Status waits until the status is as wanted, and returns it.
func (r *Redial) Status(what string, wanted func(wire.Status) bool) (status wire.Status) {
	r.t.Helper()
	Eventually(r.t, what, func() bool {
		var err error
		status, err = r.API.Status(r.t.Context())
		return err == nil && wanted(status)
	})
	return status
}
