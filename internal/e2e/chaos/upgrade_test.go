//go:build chaos

package chaos

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// released is the commit of the last release.
const released = "f7bb93c"

// rollingUpgrade starts with two instances of the release, and replaces one and then the other. In between, each version is killed
// in turn, so that the other has to take over its leases and messages and serve the namespace alone. Then each optional part is turned on.
var rollingUpgrade = faults.Fault{
	Name:  "Redial: upgrade from " + released + ", with kill -9 of each version, and then each part turned on",
	Needs: faults.Sibling | faults.FirstRelease, Repeats: faults.InFlight,
	Prepare: func(tr *faults.Trial) {
		binary := buildRelease(tr.T)
		for _, instance := range tr.Instances {
			instance.Binary = binary
		}
		tr.Set("REDIAL_LOG_LEVEL", "info") // so that a reload is logged
		tr.UseToken(operatorToken)         // which an instance ignores until it has tokens
	},
	Strike: func(tr *faults.Trial) {
		old, upgraded := tr.Instances[0], tr.Instances[1]
		upgrade(tr, upgraded)
		old.Status("both versions are live", func(status wire.Status) bool {
			return slices.ContainsFunc(status.Instances, isReleased) && len(slices.DeleteFunc(status.Instances, isReleased)) == 1
		})
		tr.Publish(20)
		tr.AwaitServed() // by both

		for _, instance := range []*rig.Redial{old, upgraded} {
			tr.Publish(20)
			tr.AwaitRequests(1)
			instance.Kill()
			tr.AwaitServed() // by the other alone
			instance.Start()
		}
		upgrade(tr, old)
		old.AwaitFormat(2)
		turnEachPartOn(tr)
	},
}

func isReleased(instance wire.Instance) bool { return instance.Version == released }

// upgrade stops an instance, leaves the other alone with the load for a while, and starts today's binary in its place.
// For an instance that runs today's binary already, that is a restart.
func upgrade(tr *faults.Trial, instance *rig.Redial) {
	instance.Stop()
	if status := instance.Wait(); status != 0 {
		tr.Errorf("SIGTERM ended it with status %d", status)
	}
	tr.AwaitServed()
	instance.Binary = rig.Binary
	instance.Start()
}

// buildRelease builds the release from git's history, and returns its binary.
func buildRelease(t *testing.T) string {
	source := t.TempDir()
	archive, binary := filepath.Join(source, "source.tar"), filepath.Join(source, "redial")
	if output, err := exec.Command("git", "-C", rig.Root(), "archive", "--output", archive, released).CombinedOutput(); err != nil {
		t.Fatalf("this trial builds the release %s from git's history, so it needs a full clone (git fetch --unshallow): %v\n%s", released, err, output)
	}
	if output, err := exec.Command("tar", "-xf", archive, "-C", source).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	rig.Check(t, rig.Build(source, binary, "-buildvcs=false", "-ldflags=-X main.version="+released))
	return binary
}
