package store_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/localstack"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// documentedACL returns the command in docs/deploy.md that makes Redial's user, with the password "secret".
func documentedACL() (command []any) {
	found := regexp.MustCompile(`(?ms)^redis-cli (ACL SETUSER .*?[^\\])$`).FindSubmatch(Must(os.ReadFile("../docs/deploy.md")))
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
			server := PrivateRedis(t, arguments...)
			admin, database := OpenBench(t, store.Options{URL: server.URL()}), "/3"
			if mode == "cluster" {
				takeEverySlot(admin)
				database = ""
			}
			Must(admin.Client.Do(admin.Ctx, documentedACL()...).Result())

			b := OpenBench(t, store.Options{URL: "redis://redial:secret@" + localstack.Loopback(server.Port) + database, Mode: mode, Namespace: "redial"})
			Equal(t, "state", b.Attempt(b.Attempt(b.Submit(Sample("a"), 0), "status", false), "acknowledged", false).State, store.Delivered)
			Must(b.Beat(b.Ctx, store.Heartbeat{Name: "one", Beat: 1, Tallies: map[string]store.Tally{ShopHost: {Failed: 1}}}))
			Equal(t, "delivered", Must(b.Summary(b.Ctx)).Counts[store.Delivered], 1)
			Equal(t, "warnings", Must(b.Warnings(b.Ctx)), nil)
			for _, refusal := range Must(admin.Client.ACLLog(admin.Ctx, 9).Result()) {
				t.Errorf("%s was refused", refusal.Object)
			}

			// No one run reaches every line of the scripts, so each command that they name is checked too.
			allows := func(name string) bool {
				arity := int(Must(admin.Client.Command(admin.Ctx).Result())[strings.ToLower(name)].Arity)
				command := slices.Repeat([]any{b.Prefix + "key"}, max(arity, -arity)-1)
				return Must(admin.Client.ACLDryRun(admin.Ctx, "redial", append([]any{name}, command...)...).Result()) == "OK"
			}
			for _, name := range commandsInScripts() {
				Equal(t, name+" is allowed", allows(name), true)
			}
			for _, name := range []string{"FLUSHALL", "KEYS", "SHUTDOWN", "MONITOR", "PUBLISH", "SORT"} {
				Equal(t, name+" is allowed", allows(name), false)
			}
			Equal(t, "another's key is refused", b.Client.Get(b.Ctx, "{other}:r:a").Err().Error()[:6], "NOPERM")
		})
	}
}

// commandsInScripts reads the Lua of every package. It takes each quoted word in capitals for a command, but for the options in use.
func commandsInScripts() (names []string) {
	options := []string{"BYSCORE", "COUNT", "GT", "LIMIT", "LT", "NX", "PX", "REV", "WITHSCORES", "XX"}
	for _, file := range slices.Concat(Must(filepath.Glob("lua/*.lua")), Must(filepath.Glob("../internal/*/lua/*.lua"))) {
		for _, quoted := range regexp.MustCompile(`'([A-Z]{2,})'`).FindAllStringSubmatch(string(Must(os.ReadFile(file))), -1) {
			if !slices.Contains(options, quoted[1]) && !slices.Contains(names, quoted[1]) {
				names = append(names, quoted[1])
			}
		}
	}
	return names
}
