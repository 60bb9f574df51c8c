//go:build record

package release

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

var releaseName = flag.String("release", "", "the name of the release, whose source is the working tree")

// recordingOf returns the directory of the release that is being recorded.
func recordingOf(t *testing.T) recording {
	if *releaseName == "" {
		t.Fatal("give the release's name as -release")
	}
	return recording(filepath.Join("testdata", *releaseName))
}

func (r recording) write(t *testing.T, name, content string) {
	if !t.Failed() {
		rig.Check(t, os.WriteFile(filepath.Join(string(r), name), []byte(content+"\n"), 0o644))
	}
}

func TestRecordFacts(t *testing.T) {
	for file, observe := range observers {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			recordingOf(t).write(t, file, strings.Join(slices.Sorted(maps.Keys(observe(t))), "\n"))
		})
	}
}

// The config is the one file that is written and not recorded, so this holds it to the release's own list of keys.
func TestRecordedConfigHasEveryDocumentedKey(t *testing.T) {
	keys := strings.Join(slices.Collect(maps.Keys(configKeys(t, recordingOf(t).read(t, everyKey)))), "\n")
	reference, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "config.md"))
	rig.Check(t, err)
	documented := regexp.MustCompile("(?m)^\\| `([\\w.]+)` \\|").FindAllSubmatch(reference, -1)
	if len(documented) == 0 {
		t.Fatal("docs/config.md lists no key")
	}
	for _, row := range documented {
		pattern := strings.NewReplacer("NAME", ".+", "HOST", ".+").Replace(regexp.QuoteMeta(string(row[1])))
		if !regexp.MustCompile(`(?m)^` + pattern + `(\.|$)`).MatchString(keys) {
			t.Errorf("%s lacks %s", everyKey, row[1])
		}
	}
}
