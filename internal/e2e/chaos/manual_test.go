//go:build chaos

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/knadh/koanf/maps"
	"github.com/pelletier/go-toml/v2"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// manual does to a trial's instances what a page of the docs tells an operator to do.
type manual struct {
	*faults.Trial
	page string
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")
	madeFile  = regexp.MustCompile(`^redial keygen \S+ (\S+)`)
)

func openManual(tr *faults.Trial, name string) manual {
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", name))
	rig.Check(tr, err)
	return manual{Trial: tr, page: string(page)}
}

// follow takes the config lines and runs the commands of a section, in their order, after replacing pairs of texts in them.
// It restarts the instances only if the section says so.
func (m manual) follow(heading string, replacements ...string) {
	_, section, _ := strings.Cut(m.page, "\n### "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n### ")
	blocks := codeBlock.FindAllStringSubmatch(strings.NewReplacer(replacements...).Replace(section), -1)
	if len(blocks) == 0 {
		m.Fatalf("the page has no steps under %q", heading)
	}
	for _, block := range blocks {
		language, text := block[1], block[2]
		if language == "toml" {
			m.configure(text, strings.Contains(section, "**Restart**"))
			continue
		}
		for line := range strings.Lines(text) {
			m.run(strings.TrimSpace(line))
		}
	}
}

// configure puts keys into their tables of every instance's config, and waits until all are in force.
func (m manual) configure(keys string, restart bool) {
	var config, added map[string]any
	rig.Check(m, toml.Unmarshal([]byte(m.read("config.toml")), &config))
	rig.Check(m, toml.Unmarshal([]byte(keys), &added))
	if tokens, has := added["tokens"].([]any); has { // a further [[tokens]] table adds to the list
		earlier, _ := config["tokens"].([]any)
		added["tokens"] = slices.Concat(earlier, tokens)
	}
	maps.Merge(added, config)
	merged, err := toml.Marshal(config)
	rig.Check(m, err)
	for _, instance := range m.Instances {
		if restart {
			instance.Write("config.toml", string(merged))
			upgrade(m.Trial, instance)
		} else {
			instance.Reload("config.toml", string(merged))
		}
	}
	m.Instances[0].Status("every instance has taken all of "+keys, func(status wire.Status) bool {
		return len(status.Instances) == len(m.Instances) &&
			!slices.ContainsFunc(status.Instances, func(instance wire.Instance) bool { return instance.ConfigProblem != "" })
	})
}

// run repeats a command until it does what its comment says, as a status takes a moment to follow a change.
// A file that it makes is copied to every instance.
func (m manual) run(line string) {
	var output []byte
	defer func() {
		if m.Failed() {
			m.Logf("$ %s\n%s", line, output)
		}
	}()
	rig.Eventually(m, line+" works", func() bool {
		redial, shell := m.Instances[0].Command(), exec.Command("bash", "-o", "pipefail", "-c", `redial() { "$0" "$@"; }; `+line, rig.Binary)
		shell.Dir, shell.Env = redial.Dir, slices.Concat(redial.Env, []string{"REDIAL_TOKEN=" + operatorToken})
		var err error
		output, err = shell.CombinedOutput()
		if strings.HasSuffix(line, "# is refused") {
			return err != nil && strings.Contains(string(output), "may not do this")
		}
		return err == nil
	})
	if made := madeFile.FindStringSubmatch(line); made != nil {
		m.write(made[1], m.read(made[1]))
	}
}

func (m manual) read(name string) string {
	content, err := os.ReadFile(filepath.Join(m.Instances[0].Dir, name))
	rig.Check(m, err)
	return string(content)
}

func (m manual) write(name, content string) {
	for _, instance := range m.Instances {
		instance.Write(name, content)
	}
}
