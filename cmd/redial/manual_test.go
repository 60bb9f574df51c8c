package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link      = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// notInAnAnchor is what GitHub drops from a heading, before it puts hyphens for the spaces.
	notInAnAnchor = regexp.MustCompile(`[^\w -]`)
	// commandLine finds a use of the program on a line of its own or in backticks, up to a comment, a pipe or a redirection.
	commandLine = regexp.MustCompile("(?m)(?:^ *|`)(?:bin/)?redial ([a-z][^`#|>\n]*)")
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("docs has no page: %v", err)
	}
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func anchors(page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		found = append(found, strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	pages := manual(t)
	for path := range pages {
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(pages["../../README.md"], "(docs/"+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

func TestEveryCommandAndFlagOfTheManualExists(t *testing.T) {
	for path, page := range manual(t) {
		for _, match := range commandLine.FindAllStringSubmatch(page, -1) {
			words := strings.Fields(match[1])
			command, rest, err := rootCommand().Find(words)
			if err != nil {
				if !strings.HasPrefix(match[0], "`") { // in a sentence it may be another name, such as a connection's
					t.Errorf("%s: redial %s: %v", path, match[1], err)
				}
				continue
			}
			if command.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
				t.Errorf("%s: %s has no command %s", path, command.CommandPath(), rest[0])
			}
			command.InitDefaultHelpFlag()
			for _, word := range rest {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && command.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", path, command.CommandPath(), word)
				}
			}
		}
	}
}
