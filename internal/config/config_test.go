package config

import (
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/tiers"
)

const standardKey = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3\n"

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// source makes a config beside a few files that it may name.
func source(t *testing.T, text string, environ ...string) Source {
	dir := t.TempDir()
	for name, content := range map[string]string{"config.toml": text, "a.token": "\ufeff0123456789abcdef\r\n", "shop.key": standardKey,
		"keys/42.key": standardKey, "keys/商户": standardKey, "keys/.hidden": "", "empty": ""} {
		write(t, filepath.Join(dir, name), content)
	}
	return Source{Path: filepath.Join(dir, "config.toml"), Environ: environ}
}

func load(t *testing.T, s Source) *Config {
	t.Helper()
	c, err := s.Load()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheRootConfigStatesTheDefaultsHoweverItIsSaved(t *testing.T) {
	root, err := os.ReadFile("../../config.toml")
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := parse("", nil)
	want.Delivery.AllowNetworks = []netip.Prefix{}
	for name, text := range map[string]string{"as it is": string(root), "with a BOM and CRLF": "\ufeff" + strings.ReplaceAll(string(root), "\n", "\r\n"),
		"with blank lines and no last newline": "\n\n" + strings.TrimSpace(string(root))} {
		s := source(t, text)
		read, _ := s.read(&files{dir: filepath.Dir(s.Path), touched: stamps{}})
		got, _, err := parse(read, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if diff := cmp.Diff(notifier.DefaultProfile(), load(t, source(t, "")).Engine.Profiles["default"]); diff != "" {
		t.Error(diff)
	}
}

func TestTheRootConfigsExamplesWorkOnceUncommented(t *testing.T) {
	root, _ := os.ReadFile("../../config.toml")
	s := source(t, regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAllString(string(root), "$1"))
	write(t, filepath.Join(filepath.Dir(s.Path), "billing.token"), "0123456789abcdef")
	write(t, filepath.Join(filepath.Dir(s.Path), "oidc.secret"), "fedcba9876543210")
	key, _ := seal.NewLine()
	write(t, filepath.Join(filepath.Dir(s.Path), "store.key"), key)
	if c := load(t, s); len(c.Tokens) != 1 || c.Provider == nil || c.Engine.EncryptionKeys != key || c.Engine.Profiles["shop"].Secret != standardKey {
		t.Errorf("tokens %d, profiles %v", len(c.Tokens), maps.Keys(c.Engine.Profiles))
	}
}

func TestASQLiteFileIsFoundFromTheConfigsFolderAndNeitherMadeNorFollowed(t *testing.T) {
	s := source(t, "database.url = ' sqlite:data/redial.db '")
	c, file := load(t, s), filepath.Join(filepath.Dir(s.Path), "data/redial.db")
	_, isFollowed := c.touched[file]
	if _, err := os.Stat(filepath.Dir(file)); c.Engine.DatabaseURL != "sqlite:"+file || isFollowed || err == nil {
		t.Errorf("the URL is %s; followed: %v; its folder: %v", c.Engine.DatabaseURL, isFollowed, err)
	}
}

func TestAProviderAloneGuardsAnAddressBeyondLoopback(t *testing.T) {
	c := load(t, source(t, "http.listen = ':8080'\n[oidc]\nissuer = 'https://login.example'\nclient_id = 'redial'\nclient_secret_file = 'a.token'\n"+
		"roles = { 'Payments.On Call' = 'operator' }\nscopes = ['openid', 'teams']"))
	if c.Provider.Roles["Payments.On Call"] != access.Operator || c.Provider.ClientSecret != "0123456789abcdef" || !slices.Contains(c.Provider.Scopes, "teams") {
		t.Errorf("%+v", c.Provider)
	}
}

func TestAProfilesOwnKeysReplaceThoseThatItWouldInherit(t *testing.T) {
	const stores = "database.url = 'sqlite:a.db'\nencryption.key_file = 'store.key'\n"
	loadProfiles := func(text string) (*Config, error) {
		s := source(t, stores+text)
		key, _ := seal.NewLine()
		write(t, filepath.Join(filepath.Dir(s.Path), "store.key"), key)
		return s.Load()
	}
	const kept = "profiles.default = { signing = 'standard', merchant_keys = true }\n"
	for text, want := range map[string]bool{
		kept + "profiles.shop = {}":                           true,
		kept + "profiles.shop = { secret_file = 'shop.key' }": false,
		kept + "profiles.shop = { signing = '' }":             false,
		"profiles.default = { signing = 'standard', secrets_dir = 'keys' }\nprofiles.shop = { merchant_keys = true }": true,
	} {
		if c, err := loadProfiles(text); err != nil || c.Engine.Profiles["shop"].MerchantKeys != want {
			t.Errorf("%s: %v", text, err)
		}
	}
	if _, err := loadProfiles(kept + "results.url = 'https://orders.example/'"); err == nil || !strings.Contains(err.Error(), "results.profile: has merchant_keys") {
		t.Errorf("results under merchant_keys: %v", err)
	}
}

func TestTLSLegacyAloneIsNotInherited(t *testing.T) {
	profiles := load(t, source(t, "[profiles.default]\ntls_legacy = true\nstop_status = [410]\nuser_agent = 'Pay/2'\n"+
		"[profiles.shop]\n[profiles.old]\ntls_legacy = true")).Engine.Profiles
	if shop := profiles["shop"]; !profiles["default"].TLSLegacy || !profiles["old"].TLSLegacy || shop.TLSLegacy || shop.UserAgent != "Pay/2" || shop.StopStatus[0] != "410" {
		t.Errorf("%+v", profiles)
	}
}

func TestAMistakeIsRefusedByName(t *testing.T) {
	const token = "[[tokens]]\nname = 'a'\nrole = 'viewer'\ntoken_file = 'a.token'\n"
	const provider = "[oidc]\nclient_id = 'redial'\nclient_secret_file = 'a.token'\n"
	const kept = "[profiles.default]\nsigning = 'standard'\nmerchant_keys = true\n"
	const issued = provider + "issuer = 'https://login.example'\n"
	for text, want := range map[string]string{
		"encryption.key_file = 'absent'":               "encryption.key_file: open",
		"encryption.key_file = 'empty'":                "encryption.key_file: empty is empty",
		"encryption.key_file = 'shop.key'":             "encryption.key_file: line 1 is not a whole key",
		kept:                                           "profiles.default.merchant_keys: needs database.url",
		"database.url = 'sqlite:a.db'\n" + kept:        "profiles.default.merchant_keys: needs encryption.key_file",
		kept + "secrets_dir = 'keys'":                  "profiles.default.merchant_keys: cannot be given together",
		"profiles.default.merchant_keys = true":        "profiles.default.signing: goes together with",
		"portal.listen = 8090":                         "portal.listen: must be an address and a port",
		"portal.listen = '127.0.0.1:8080'":             "portal.listen: must differ from http.listen",
		"portal.url = 'callbacks.example'":             "portal.url: must be a scheme and a host",
		"portal.url = 'https://pay.example/callbacks'": "portal.url: must be a scheme and a host with no path",
		"retention.audit = '0s'":                       "retention.audit: must be at least 1s",
		"log.replies = 'no'":                           "log.replies: must be true or false",
		"oidc.roles = { staff = 'viewer' }":            "oidc.issuer: must be",
		provider + "issuer = 'http://login.example'":   "oidc.issuer: must be the provider's https URL",
		provider + "issuer = 'https://login.example/.well-known/openid-configuration'": "oidc.issuer: must end before",
		"oidc = { issuer = 'https://login.example', client_id = 'a' }":                 "oidc.client_secret_file: must name",
		issued: "oidc.roles: must give a group a role",
		issued + "roles = { billing = 'producer' }":              `oidc.roles."billing": must be`,
		issued + "scopes = ['email']":                            "oidc.scopes: must include openid",
		issued + "scopes = []":                                   "oidc.scopes: must include openid",
		issued + "scopes = ['openid', 'email groups']":           "oidc.scopes: must have one scope in each entry",
		"oidc.scopes = ['openid']":                               "oidc.issuer: must be",
		issued + "redirect_url = 'https://redial.example/'":      "oidc.redirect_url: must be",
		"database.url = 'redial.db'":                             `database.url: must be "sqlite:FILE"`,
		"database.url = 'sqlite::memory:'":                       "database.url: must name a file",
		"retention.hot = 5":                                      `retention.hot: "5" has no unit`,
		"retention = { hot = '0s', archive = '0s' }":             "retention.archive: must be at least 1s",
		"database.url = 'sqlite:a.db'\nretention.archive = '1d'": "retention.archive: must be at least retention.finished",
		"[profiles.default]\nladder = []":                        "profiles.default.ladder: is empty",
		"[profiles.default]\nladder = [5, 30]":                   `profiles.default.ladder, entry 1: "5" has no unit`,
		"[profiles.default]\nladder = ['-5s']":                   `profiles.default.ladder, entry 1: "-5s" is negative`,
		"[profiles.shop]\nladder = ['0s', '5 s']":                `profiles.shop.ladder, entry 2: "5 s" is not a duration; write a number and a unit`,
		"[profiles.shop]\nladder = ['5M']":                       `"5M" is not a duration`,
		"[profiles.shop]\nladder = '0s, 5s'":                     "profiles.shop.ladder, entry 1",
		"[profiles.shop]\nladder = ['366d']":                     "profiles.shop.ladder: ",
		"[profiles.shop]\nstop_status = ['gone']":                `profiles.shop.stop_status: "gone" is neither`,
		"[profiles.shop]\nuser_agent = \"Pay\\r\\nX: 1\"":        "profiles.shop.user_agent: must be",
		"[profiles.shop]\ntls_legacy = 'yes'":                    "profiles.shop.tls_legacy: must be true or false",
		"[profiles.default]\nladders = ['5s']":                   "profiles.default.ladders: is not a key",
		"[profiles.default]\nLadder = ['5s']":                    "profiles.default.Ladder: is not a key",
		"ladder = ['5s']":                                        "ladder: is not a key",
		"[delivry]\nconcurrency = 1":                             "delivry: is not a key",
		"[recovery]\ngrace = 30":                                 `recovery.grace: "30" has no unit`,
		"[delivery]\nconcurrency = 1.5":                          "delivery.concurrency: must be a whole number",
		"[delivery]\nconcurrency = 0":                            "delivery.concurrency: must be from 1",
		"[delivery]\nallow_networks = ['localhost']":             `delivery.allow_networks, entry 1: "localhost" is not an address`,
		"[hosts.shop.example]\nrate = 1":                         "hosts.shop.example: is not a key",
		"[hosts.'shop.example']\nrate = -1":                      `hosts."shop.example".rate`,
		"redis = 'redis://:hunter2@a'":                           "redis: must be a table",
		"[redis]\nurl = 'redis://:hunter2@a:b'":                  "redis.url: is not a URL",
		"[redis]\nurl = ['redis://:hunter2@a']":                  "redis.url: must be one value",
		"[rabbitmq]\nurls = ['amqp://u:hunter2@a:b']":            "rabbitmq.urls: entry 1",
		"[rabbitmq]\nca_file = 'empty'":                          "rabbitmq.ca_file: empty is empty",
		"[http]\nlisten = '8080'":                                "http.listen: must be an address and a port",
		"[http]\nlisten = ':8080'":                               "http.listen: is beyond loopback",
		"[http]\ncert_file = 'shop.key'":                         "http.cert_file: with http.key_file",
		"[log]\nlevel = 'loud'":                                  "log.level",
		"[log]\nformat = 'xml'":                                  "log.format",
		"[tracing]\nendpoint = 'collector:4318'":                 "tracing.endpoint",
		"[limits]\nrequest_bytes = 10":                           "limits.request_bytes",
		"results.url = 'orders'":                                 "results.url: the scheme is missing",
		"results.queue = 'yes'":                                  "results.queue: must be true or false",
		"results.url = 'https://a/'\nhosts.a.retired = true":     "results.url: its host is retired",
		"results.limit = 0":                                      "results.limit: must be at least 1",
		"results = { url = 'https://a/', profile = 'none' }":     "results.profile: ",
		"delivery.failing_after = '0s'":                          "delivery.failing_after: must be at least",
		"delivery.probe_interval = 300":                          `delivery.probe_interval: "300" has no unit`,
		"delivery.catch_up_rate = 0":                             "delivery.catch_up_rate: must be from",
		"profiles.a.catch_up = 'on'":                             "profiles.a.catch_up: must be true or false",
		"hosts.a.move_to = 'b'":                                  `hosts."a".move_to: the scheme is missing`,
		"hosts.a.move_to = 'https://b/notify'":                   `hosts."a".move_to: must be a scheme and a host with no path`,
		"hosts.a.move_to = 'https://u:hunter2@b'":                `hosts."a".move_to: cannot have credentials`,
		"hosts.a = { move_to = 'https://b', retired = true }":    `hosts."a".move_to: cannot be given together with retired`,
		"hosts.a.move_to = 'https://A:443'":                      `hosts."a".move_to: is the same host, which makes a loop; to move it to https, write it as hosts."http://a"`,
		"[alerts]\nurl = 'pager'":                                "alerts.url: the scheme is missing",
		"alerts.url = 'https://a/'\n[profiles.default]\nsigning = 'standard'\nsecrets_dir = 'keys'": "alerts.profile: has a secrets_dir",
		"[profiles.a]\nsigning = 'standard'":                       "profiles.a.signing: goes together with",
		"[profiles.a]\nsecret_file = 'shop.key'":                   "profiles.a.signing: goes together with",
		"[profiles.a]\nsigning = 'hmac'\nsecret_file = 'shop.key'": `profiles.a.signing: "hmac" is none of`,
		"[profiles.a]\nsigning = 'standard'\nsecrets_dir = 'none'": "profiles.a.secrets_dir: open",
		"[profiles.a]\nack_status = ['ok']":                        "profiles.a.ack_status",
		"[tokens]\nname = 'a'":                                     "tokens: must be a list",
		"[[tokens]]\nname = 'a'\nrole = 'admin'":                   "tokens, entry 1, role",
		"[[tokens]]\nname = 'redial:alerts'":                       "tokens, entry 1, name",
		"[[tokens]]\nname = 'a'\nrole = 'viewer'":                  "tokens, entry 1, token_file",
		"[[tokens]]\nname = 'a'\ntoken = 'hunter2'":                "tokens, entry 1, token: is not a key",
		token + token:                                                        "tokens, entry 2, token_file: holds the same token",
		"namespace = 'a'\nnamespace = 'b'":                                   "already defined",
		"namespace =\u00a0'shop'":                                            `the line has "\u00a0"`,
		"# settings\rnamespace = 'shop'":                                     `the line has "\r"`,
		"\n[redis]\nurl = “redis://:hunter2@a”":                              "line 3",
		"\xff\xfen\x00a\x00":                                                 "is not UTF-8",
		"[profiles.a]\nack_body = ['\xb3\xc9\xb9\xa6'] # saved as GBK":       "is not UTF-8",
		"[profiles.a]\nsecret_file = 'shop.key'\nsecrets_dir = 'keys'":       "profiles.a.secrets_dir: cannot be given together",
		"[profiles.a]\nsigning = 'wechatpay-v3'\nsecret_file = 'absent.key'": "profiles.a.serial",
	} {
		_, err := source(t, text).Load()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAProfileInheritsWhatItLeavesOutAndReplacesWhatItGives(t *testing.T) {
	profiles := load(t, source(t, `
[profiles.default]
ladder = ["0s", "1h30m", "1d"]
ack_json = { code = 0, result.ok = true }
signing = "standard"
secret_file = "shop.key"
[profiles.same]
[profiles.own]
ladder = ["15s"]
ack_status = [200, "302"]
ack_body = "success"
ack_json = { other = "x" }
secrets_dir = "keys"
[profiles.unsigned]
signing = ""
ack_json = {}
`)).Engine.Profiles
	base := notifier.DefaultProfile()
	base.Ladder, base.AckJSON = tiers.Ladder{0, 90 * time.Minute, 24 * time.Hour}, map[string]string{"code": "0", "result.ok": "true"}
	base.Signing, base.Secret = "standard", standardKey
	own, unsigned := base, base
	own.Ladder, own.AckStatus, own.AckBody = tiers.Ladder{15 * time.Second}, []string{"200", "302"}, []string{"success"}
	own.AckJSON, own.Secret, own.MerchantSecrets = map[string]string{"other": "x"}, "", map[string]string{"42": standardKey, "商户": standardKey}
	unsigned.Signing, unsigned.Secret, unsigned.AckJSON = "", "", map[string]string{}
	if diff := cmp.Diff(map[string]notifier.Profile{"default": base, "same": base, "own": own, "unsigned": unsigned}, profiles); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesOverrideTheFile(t *testing.T) {
	c := load(t, source(t, "namespace = 'file'\n[profiles.my-shop]\n[hosts.'Shop.example:8443']\nrate = 2\n[[tokens]]\nname = 'a'\nrole = 'viewer'\ntoken_file = 'a.token'",
		"REDIAL_NAMESPACE=env", "REDIAL_DELIVERY_HOST_CONCURRENCY=7", "REDIAL_RABBITMQ_URLS=amqp://a/, amqp://b/", "REDIAL_PROFILES_MY_SHOP_HTTPS_ONLY=true",
		`REDIAL_PROFILES_DEFAULT_LADDER=["0s", "1m"]`, "REDIAL_DELIVERY_ALLOW_NETWORKS=10.0.0.1", "REDIAL_TOKEN=x", "REDIAL_PORT=tcp://10.0.0.1:80",
		"REDIAL_REDIS_SERVICE_HOST=10.0.0.2", "REDIAL_REDIS_PORT_6379_TCP_ADDR=10.0.0.2", "REDIAL_OTHER=1"))
	e := c.Engine
	if e.Namespace != "env" || e.EachHost.Concurrency != 7 || !slices.Equal(e.RabbitMQURLs, []string{"amqp://a/", "amqp://b/"}) ||
		!e.Profiles["my-shop"].HTTPSOnly || !slices.Equal(e.Profiles["my-shop"].Ladder, tiers.Ladder{0, time.Minute}) ||
		e.AllowNetworks[0].String() != "10.0.0.1/32" || e.Hosts["Shop.example:8443"].Rate != 2 {
		t.Errorf("%+v", e)
	}
	if want := (access.Token{Identity: access.Identity{Name: "a", Role: access.Viewer}, Secret: "0123456789abcdef"}); c.Tokens[0] != want {
		t.Errorf("%+v", c.Tokens)
	}
	if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "REDIAL_OTHER") {
		t.Errorf("warnings: %q", c.Warnings)
	}
	for variable, want := range map[string]string{"REDIAL_HTTP_PORT=9000": "REDIAL_HTTP_PORT: is not a key", "REDIAL_RECOVERY_GRACE=30": "has no unit"} {
		if _, err := source(t, "", variable).Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", variable, err)
		}
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	s := Source{Path: filepath.Join(t.TempDir(), "config.toml"), Environ: []string{"REDIAL_HTTP_LISTEN=0.0.0.0:81"}}
	if _, err := s.ServerURL(); err == nil {
		t.Error("a file that was named is missing, with no error")
	}
	s.Optional = true
	if url, err := s.ServerURL(); url != "http://127.0.0.1:81" {
		t.Errorf("%s, %v", url, err)
	}
}

func TestTheReferenceListsEveryKeyWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented, known []string
	var stated strings.Builder
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w.]+)` \\| (?:`(.*?)` )?\\|").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, row[1])
		if row[2] != "" {
			stated.WriteString(strings.Replace(row[1], "NAME", "default", 1) + " = " + row[2] + "\n")
		}
	}
	zero := document{Profiles: map[string]profileKeys{"default": {}}}
	for prefix, table := range map[string]reflect.Value{"": reflect.ValueOf(zero), "profiles.NAME.": reflect.ValueOf(profileKeys{}),
		"hosts.HOST.": reflect.ValueOf(hostKeys{}), "tokens.": reflect.ValueOf(tokenKeys{})} {
		eachKey(table, nil, func(path []string, _ reflect.Value) {
			if key := prefix + strings.Join(path, "."); !slices.Contains([]string{"profiles", "hosts", "tokens"}, key) {
				known = append(known, key)
			}
		})
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(known)), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Errorf("keys (-code +page):\n%s", diff)
	}
	want, _, _ := parse("", nil)
	got, _, err := parse(stated.String(), nil)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || stated.Len() == 0 {
		t.Errorf("defaults (-code +page): %v\n%s", err, diff)
	}
}

func TestAHabitFromWindowsOrAnotherFormatIsRefusedWithItsFix(t *testing.T) {
	for _, mistake := range []struct{ text, want string }{
		{`database.url = "sqlite:data\redial.db"`, `database.url: "data\redial.db" has a backslash`},
		{`database.url = 'sqlite:C:\data\redial.db'`, `database.url: "C:\\data\\redial.db" has a backslash`},
		{`database.url = "sqlite: redial.db"`, `database.url: has a space after "sqlite:"`},
		{`encryption.key_file = "C:\Users\me\store.key"`, "a backslash in double quotes starts an escape"},
		{"results.queue = True", "write true and false in lower case"},
		{"retention.archive = 400d", "put text and durations in quotes"},
	} {
		if _, err := source(t, mistake.text).Load(); err == nil || !strings.Contains(err.Error(), mistake.want) {
			t.Errorf("%s gave %v, want %q", mistake.text, err, mistake.want)
		}
	}
}
