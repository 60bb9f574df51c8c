package store

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/localstack"
)

// documentedACL returns the command in docs/deploy.md that makes Redial's user, with the password "secret".
func documentedACL() (command []any) {
	found := regexp.MustCompile(`(?ms)^redis-cli (ACL SETUSER .*?[^\\])$`).FindSubmatch(must(os.ReadFile("../docs/deploy.md")))
	for word := range strings.FieldsSeq(strings.NewReplacer(`\`, "", `"`, "", "'", "", "$REDIS_PASSWORD", "secret").Replace(string(found[1]))) {
		command = append(command, word)
	}
	return command
}

func TestTheDocumentedACLIsEnoughAndAllowsLittleElse(t *testing.T) {
	for mode, arguments := range map[string][]string{
		"single":  nil,
		"cluster": clusterNode(),
	} {
		t.Run(mode, func(t *testing.T) {
			server := privateRedis(t, arguments...)
			admin, database := open(t, Options{URL: server.URL()}), "/3"
			if mode == "cluster" {
				admin.takeEverySlot()
				database = ""
			}
			must(admin.client.Do(admin.ctx, documentedACL()...).Result())

			b := open(t, Options{URL: "redis://redial:secret@" + localstack.Loopback(server.Port) + database, Mode: mode, Namespace: "redial"})
			equal(t, "state", b.attempt(b.attempt(b.accept(sample("a"), 0), "status", false), "acknowledged", false).State, Delivered)
			must(b.Beat(b.ctx, Heartbeat{Name: "one", Beat: 1, Tallies: map[string]Tally{host: {Failed: 1}}}))
			equal(t, "delivered", must(b.Summary(b.ctx)).Counts[Delivered], 1)
			equal(t, "warnings", must(b.Warnings(b.ctx)), nil)
			for _, refusal := range must(admin.client.ACLLog(admin.ctx, 9).Result()) {
				t.Errorf("%s was refused", refusal.Object)
			}

			// No one run reaches every line of the scripts, so each command that they name is checked too.
			allows := func(name string) bool {
				arity := int(must(admin.client.Command(admin.ctx).Result())[strings.ToLower(name)].Arity)
				command := slices.Repeat([]any{b.prefix + "key"}, max(arity, -arity)-1)
				return must(admin.client.ACLDryRun(admin.ctx, "redial", append([]any{name}, command...)...).Result()) == "OK"
			}
			for _, name := range commandsInScripts() {
				equal(t, name+" is allowed", allows(name), true)
			}
			for _, name := range []string{"FLUSHALL", "KEYS", "SHUTDOWN", "MONITOR", "PUBLISH", "SORT"} {
				equal(t, name+" is allowed", allows(name), false)
			}
			equal(t, "another's key is refused", b.client.Get(b.ctx, "{other}:r:a").Err().Error()[:6], "NOPERM")
		})
	}
}

// commandsInScripts takes every quoted word in capitals for a command, but for the options that the scripts use.
func commandsInScripts() (names []string) {
	options := []string{"BYSCORE", "COUNT", "GT", "LIMIT", "LT", "NX", "PX", "REV", "WITHSCORES", "XX"}
	for _, file := range must(sources.ReadDir("lua")) {
		for _, quoted := range regexp.MustCompile(`'([A-Z]{2,})'`).FindAllStringSubmatch(source(strings.TrimSuffix(file.Name(), ".lua")), -1) {
			if !slices.Contains(options, quoted[1]) && !slices.Contains(names, quoted[1]) {
				names = append(names, quoted[1])
			}
		}
	}
	return names
}
