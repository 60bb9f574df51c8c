package release

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// everyKey is a release's config that sets each of its keys. `redial config check` reads it, and connects to nothing.
const everyKey = "every-key.toml"

// withNamedFiles prepares an instance that has no variables, beside the files that everyKey names.
func withNamedFiles(t *testing.T, config string) *rig.Redial {
	r := rig.New(t, config)
	clear(r.Env)
	r.Write("token", "a-token-for-this-test")
	r.Write("secret", signingSecret)
	r.Write("store.key", encryptionKey)
	r.Write("secrets/m-1", signingSecret)
	openssl := exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", "key.pem", "-out", "cert.pem")
	openssl.Dir = r.Dir
	if output, err := openssl.CombinedOutput(); err != nil {
		t.Fatalf("openssl: %v\n%s", err, output)
	}
	return r
}

// expectValid also refuses the warning with which an unknown key or variable could be let through.
func expectValid(t *testing.T, r *rig.Redial) {
	t.Helper()
	if said := run(t, r, "config", "check"); strings.Contains(said, "is not a key") {
		t.Error(said)
	}
}

func TestEveryConfigKeyOfAReleaseIsStillRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, release recording) {
		config := release.read(t, everyKey)
		r := withNamedFiles(t, config)
		expectValid(t, r)

		// That proves something only as long as a key that is gone would be refused.
		r.Write("config.toml", "no_such_key = 1\n"+config)
		if said, err := r.Command("config", "check").CombinedOutput(); err == nil || !strings.Contains(string(said), "no_such_key") {
			t.Errorf("an unknown key is not refused by name: %s", said)
		}
	})
}

func TestEveryVariableOfAReleaseIsStillRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, release recording) {
		config := release.read(t, everyKey)
		r := withNamedFiles(t, config)
		for key, value := range configKeys(t, config) {
			if !onlyInTheFile(key) {
				r.Env["REDIAL_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))] = value
			}
		}
		expectValid(t, r)
	})
}

func onlyInTheFile(key string) bool {
	return strings.HasPrefix(key, "hosts.") || strings.HasPrefix(key, "tokens.") || strings.HasPrefix(key, "oidc.roles.") ||
		strings.Contains(key, ".ack_json.") || strings.Contains(key, ".ack_xml.")
}

// configKeys returns a config's dotted keys, with their values written as a variable takes them.
func configKeys(t *testing.T, config string) map[string]string {
	var document map[string]any
	rig.Check(t, toml.Unmarshal([]byte(config), &document))
	keys := map[string]string{}
	eachValue("", document, func(path string, value any) {
		switch value.(type) {
		case map[string]any, []any:
		default:
			key := itemNumber.ReplaceAllString(path[1:], "")
			keys[key] = strings.TrimPrefix(fmt.Sprint(keys[key], ",", value), ",")
		}
	})
	return keys
}
