package release

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	// flagLine finds a flag's shorthand, its name, and the first letter of its value's name. Two spaces come before a description.
	flagLine = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S)?`)
)

// observeCommands reads the help of every command.
func observeCommands(t *testing.T) facts {
	r, found := rig.New(t, ""), facts{}
	var visit func(path []string)
	visit = func(path []string) {
		command := strings.Join(slices.Concat([]string{"redial"}, path), " ")
		found.add("%s is a command", command)
		help := run(t, r, slices.Concat(path, []string{"--help"})...)
		for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
			shorthand, flag, value := match[1], match[2], match[3]
			if value == "" {
				found.add("%s %s is a switch", command, flag)
			} else {
				found.add("%s %s takes a value", command, flag)
			}
			if shorthand != "" {
				found.add("%s %s is short for %s", command, shorthand, flag)
			}
		}
		if list := commandList.FindStringSubmatch(help); list != nil {
			for line := range strings.Lines(list[1]) {
				visit(slices.Concat(path, strings.Fields(line)[:1]))
			}
		}
	}
	visit(nil)
	return found
}
