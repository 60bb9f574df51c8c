//go:build adoption

package adoption

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// checkConfig gives a config the tokens that the docs make for it, and has `redial config check` pass it.
func checkConfig(t *testing.T, text string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	rig.Check(t, os.WriteFile(dir+"/config.toml", []byte(text), 0o600))
	for _, token := range []string{"operator.token", "producer.token"} {
		run(t, rig.Binary, "keygen", "token", filepath.Join(dir, token))
	}
	run(t, rig.Binary, "config", "check", "--config", dir+"/config.toml")
	return dir
}

// checkGrace compares the time that a runner allows for a stop with what the config in dir may need.
func checkGrace(t *testing.T, dir, grace string) {
	t.Helper()
	allowed, err := time.ParseDuration(grace)
	rig.Check(t, err)
	loaded, err := config.Source{Path: dir + "/config.toml"}.Load()
	rig.Check(t, err)
	for name, profile := range loaded.Engine.Profiles {
		if needed := profile.Timeout + 8*time.Second; allowed <= needed {
			t.Errorf("a stop is given %s, and the profile %s may need %s", allowed, name, needed)
		}
	}
}

func TestTheSystemdUnitIsValidAndHardened(t *testing.T) {
	root := unpackDeb(t, runtime.GOARCH)
	unit, path := read(t, root+"/lib/systemd/system/redial.service"), t.TempDir()+"/redial.service"
	rig.Check(t, os.WriteFile(path, []byte(strings.ReplaceAll(unit, "=/usr/bin/", "="+root+"/usr/bin/")), 0o644))
	// A misspelt key is only a warning.
	if said, err := command("", nil, "systemd-analyze", "verify", "--recursive-errors=no", path).CombinedOutput(); err != nil || len(said) > 0 {
		t.Errorf("systemd-analyze verify: %v\n%s", err, said)
	}
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", path)
	checkGrace(t, checkConfig(t, read(t, root+"/etc/redial/config.toml")), find(t, unit, `^TimeoutStopSec=(.+)$`))
}

// With no container engine, the Dockerfile's commands are run here, on a copy of what .dockerignore lets in.
func TestTheDockerfilesBuildAndHealthCheckWork(t *testing.T) {
	dockerfile, source := read(t, "deploy/Dockerfile"), t.TempDir()
	for _, allowed := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllStringSubmatch(read(t, ".dockerignore"), -1) {
		run(t, "cp", "-R", allowed[1], source)
	}
	find(t, read(t, "go.mod"), `^go (`+regexp.QuoteMeta(find(t, dockerfile, `^FROM golang:(\S+)`))+`)\b`)
	find(t, dockerfile, `^USER ([1-9]\d*):`)
	output(t, command(source, []string{"VERSION=test"}, "sh", "-c", find(t, dockerfile, `^RUN (.*go build.*)$`)))
	binary := filepath.Join(source, find(t, dockerfile, `^COPY --from=build /src/(\S+)`))
	checkBuiltFor(t, binary, runtime.GOOS, runtime.GOARCH)

	r := rig.New(t, "")
	health := decode[[]string](t, find(t, dockerfile, `^HEALTHCHECK .* CMD (.+)$`))
	find(t, dockerfile, `^COPY --from=build /src/\S+ (`+health[0]+`)$`)
	if r.Command(health[1:]...).Run() == nil {
		t.Error("the health check passes with no server")
	}
	startAs(t, r, binary, decode[[]string](t, find(t, dockerfile, `^CMD (.+)$`))...)
	output(t, r.Command(health[1:]...))
}

func TestTheComposeFileIsValid(t *testing.T) {
	compose := []string{"docker-compose", "-f", "deploy/compose/compose.yaml", "config"}
	if command("", []string{"RABBITMQ_PASSWORD=", "REDIS_PASSWORD=", "POSTGRES_PASSWORD="}, compose...).Run() == nil {
		t.Error("it is accepted with no passwords")
	}
	resolved := output(t, command("", []string{"RABBITMQ_PASSWORD=one", "REDIS_PASSWORD=two", "POSTGRES_PASSWORD=three"}, compose...))
	mounts := regexp.MustCompile(`(?m)(?:- |source: )(/[^:\n]+)(?::/.*:ro|\n +target)`).FindAllStringSubmatch(resolved, -1)
	if len(mounts) != 6 {
		t.Errorf("found the mounts %q, want Redial's directory and the stores' five files", mounts)
	}
	for _, mount := range mounts { // an engine would make an empty directory of a missing one
		_, err := os.Stat(mount[1])
		rig.Check(t, err)
	}
	dir := checkConfig(t, read(t, "deploy/compose/redial/config.toml"))
	checkGrace(t, dir, find(t, resolved, `(?s)^  redial:.*?stop_grace_period: (\S+)`))
	output(t, command(dir, []string{
		"REDIAL_RABBITMQ_URLS=" + find(t, resolved, `REDIAL_RABBITMQ_URLS: (.+)$`), "REDIAL_REDIS_URL=" + find(t, resolved, `REDIAL_REDIS_URL: (.+)$`),
		"REDIAL_DATABASE_URL=" + find(t, resolved, `REDIAL_DATABASE_URL: (.+)$`),
	}, rig.Binary, "config", "check"))
}
