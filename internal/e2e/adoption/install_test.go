//go:build adoption

package adoption

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// built returns the one file in dist that matches.
func built(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob("dist/" + pattern)
	if len(files) != 1 {
		t.Fatalf("dist/%s matches %q, want one file; run `make dist`", pattern, files)
	}
	return files[0]
}

// unpackDeb returns a directory that stands for / on a machine with the package.
func unpackDeb(t *testing.T, arch string) string {
	root := t.TempDir()
	run(t, "dpkg-deb", "--extract", built(t, "redial_*_"+arch+".deb"), root)
	return root
}

func checkBuiltFor(t *testing.T, binary, system, arch string) {
	t.Helper()
	build, err := buildinfo.ReadFile(binary)
	rig.Check(t, err)
	for key, value := range map[string]string{"GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0"} {
		if !slices.Contains(build.Settings, debug.BuildSetting{Key: key, Value: value}) {
			t.Errorf("%s was not built with %s=%s", binary, key, value)
		}
	}
	if system == "linux" {
		file, err := elf.Open(binary)
		rig.Check(t, err)
		defer func() { _ = file.Close() }()
		if file.Section(".interp") != nil {
			t.Errorf("%s is not static", binary)
		}
	}
}

func TestDistHasEveryPlatformWithItsChecksum(t *testing.T) {
	if checked := output(t, command("dist", nil, "sha256sum", "--check", "--strict", "SHA256SUMS")); strings.Count(checked, ": OK") != 6 {
		t.Errorf("want four archives and two packages:\n%s", checked)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		checkBuiltFor(t, unpackDeb(t, arch)+"/usr/bin/redial", "linux", arch)
		for _, system := range []string{"linux", "darwin"} {
			archive, dir := built(t, "redial_*_"+system+"_"+arch+".tar.gz"), t.TempDir()
			run(t, "tar", "-xzf", archive, "-C", dir, "--strip-components=1")
			checkBuiltFor(t, dir+"/redial", system, arch)
			if system != runtime.GOOS || arch != runtime.GOARCH {
				continue
			}
			want := "redial " + find(t, archive, `redial_(.+)_`+system) + "\n"
			if got := run(t, dir+"/redial", "version"); got != want {
				t.Errorf("the version is %q, want %q", got, want)
			}
			output(t, command(dir, nil, "./redial", "config", "check", "--config", "config.toml"))
		}
	}
}

func TestThePackageDoesTheMainJob(t *testing.T) {
	root, deb := unpackDeb(t, runtime.GOARCH), built(t, "redial_*_"+runtime.GOARCH+".deb")
	run(t, "dpkg", "--validate-version", strings.TrimSpace(run(t, "dpkg-deb", "--field", deb, "Version")))
	config := find(t, read(t, root+"/lib/systemd/system/redial.service"), `^Environment=REDIAL_CONFIG=(.+)$`)
	if kept := run(t, "dpkg-deb", "--info", deb, "conffiles"); !strings.Contains(kept, config) {
		t.Errorf("an upgrade would overwrite %s: it keeps only %q", config, kept)
	}
	for _, file := range []string{"nginx/portal.conf", "prometheus/alerts.yaml", "grafana/redial.json"} {
		rig.Equal(t, file, read(t, root+"/usr/share/redial/"+file), read(t, "deploy/"+file))
	}
	worksAlone(t, root+"/usr/bin/redial", read(t, root+config))
}

func TestGoInstallFromACloneDoesTheMainJob(t *testing.T) {
	checkout, err := os.Getwd()
	rig.Check(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--quiet", "file://"+checkout, clone)
	output(t, command(clone, []string{"GOBIN=" + bin}, "go", "install", "./cmd/redial"))
	rig.Check(t, os.RemoveAll(clone))
	worksAlone(t, bin+"/redial", "")
}

// worksAlone runs both servers in a directory that holds nothing but the config.
func worksAlone(t *testing.T, binary, config string) {
	t.Run("serve", func(t *testing.T) {
		r := rig.New(t, config)
		startAs(t, r, binary, "serve")
		deliversOne(t, r)
		get(t, r.URL+find(t, get(t, r.URL+"/"), `href="(/[^"]+\.css[^"]*)"`))
		find(t, get(t, r.URL+"/openapi.yaml"), `^(openapi): `)
	})
	t.Run("dev", func(t *testing.T) {
		r := rig.New(t, config)
		delete(r.Env, "REDIAL_DELIVERY_ALLOW_NETWORKS")
		startAs(t, r, binary, "dev", "--data", t.TempDir())
		deliversOne(t, r)
		rig.Eventually(t, "the sample is delivered", func() bool { return strings.Contains(r.Log(), "merchant: acknowledged attempt 2") })
		r.Stop()
		if r.Wait() != 0 {
			t.Errorf("it stopped with status %d", r.Wait())
		}
	})
}
