package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// merchantKeys compares an instance that has the keys of 100,000 merchants to one that signs for them all with one key file.
// Both have the same database and sealing, and each notification is for another merchant.
func (b *bench) merchantKeys() {
	b.command("keygen", "encryption", b.dir+"/merchants.key")
	b.command("keygen", webhook.SchemeStandard, b.dir+"/shared.key")
	b.withEngines(func(sqlite, postgres engine) {
		for _, e := range []engine{sqlite, postgres} {
			b.keysAtStart(e)
			b.keysUnderLoad(e)
		}
	})
}

const (
	signing   = "encryption.key_file = 'merchants.key'\nprofiles.default.signing = 'standard'\n"
	sharedKey = signing + "profiles.default.secret_file = 'shared.key'"
	ownKeys   = signing + "profiles.default.merchant_keys = true"
)

func (b *bench) merchantCount() int { return b.sized(100_000) }

func merchantName(n int) string { return fmt.Sprintf("merchant-%06d", n) }

func (s *subject) importKeys() *subject {
	var files []wire.KeyFile
	for n := range s.bench.merchantCount() {
		secret, _, err := webhook.GenerateKey(webhook.SchemeStandard)
		check(err)
		files = append(files, wire.KeyFile{Merchant: merchantName(n), Content: secret})
	}
	for batch := range slices.Chunk(files, wire.MaxBatch) {
		if result := must(s.api.ImportKeys(s.bench.ctx, wire.KeyImport{Files: batch})); result.Imported != len(batch) {
			check(fmt.Errorf("not all were imported: %+v", result))
		}
	}
	return s
}

// restart returns how long the instance took to be ready. Its peak of memory begins afresh.
func (s *subject) restart(between func()) time.Duration {
	s.Stop()
	between()
	began := time.Now()
	s.start()
	return time.Since(began)
}

func (b *bench) keysAtStart(e engine) {
	s := b.archiving(e, ownKeys)
	defer s.end()
	without := s.restart(func() {})
	idle, inRedis, began := s.memoryMiB(peak), b.keptInRedis(), time.Now()
	s.importKeys()
	imported := time.Since(began)
	fmt.Printf("%s: %d keys imported in %.1f s, and they take %d MiB in Redis\n", e.name, b.merchantCount(), imported.Seconds(), (b.keptInRedis()-inRedis)>>20)
	report := func(how string, between func()) {
		took := s.restart(between)
		fmt.Printf("  a start %s: %s, against %s with no keys; peak %d MiB more\n", how, ms(took), ms(without), s.memoryMiB(peak)-idle)
	}
	report("with both stores", func() {})
	b.keyReachesAnother(s)
	if e.postgres != nil {
		report("with the database down", e.postgres.Crash)
		check(e.postgres.Restart(b.ctx))
	}
	report("with Redis emptied", func() {
		redis := b.redis()
		check(redis.FlushAll(b.ctx).Err(), redis.Close())
	})
}

// keyReachesAnother times a held notification from its merchant's key to its delivery, when the key is made on an instance that does not deliver.
func (b *bench) keyReachesAnother(sender *subject) {
	const trials = 20
	keeper := b.newSubject()
	config := strings.NewReplacer(sender.address, keeper.address, b.stack.RabbitMQ.URL(), "amqp://127.0.0.1:1/").Replace(string(must(os.ReadFile(sender.file(".toml")))))
	check(os.WriteFile(keeper.file(".toml"), []byte(config), 0o600))
	process := must(localstack.Spawn(exec.Command(b.binary, "serve", "--config", keeper.file(".toml")), keeper.file(".log")))
	defer process.Stop()
	api, l := must(client.New("http://"+keeper.address, client.Options{})), b.newLoad(trials, 1)
	defer l.close()
	l.fields = func(n int) string { return fmt.Sprintf(`"merchant":"new-%d",`, n) }
	l.flood(sender, 1, 1)
	b.until(50*time.Millisecond, func() bool {
		_, err := api.Keys(b.ctx, "new-0")
		return err == nil && sender.status().Held == trials
	})
	var took []time.Duration
	for n := range trials {
		time.Sleep(time.Duration(n) * 37 * time.Millisecond) // so that the trials meet the instance's passes at different moments
		must(api.AddKey(b.ctx, fmt.Sprint("new-", n), wire.KeyRequest{}))
		took = append(took, b.until(time.Millisecond, func() bool { return int(l.tries[0].Load()) > n }))
	}
	fmt.Printf("  from a new key to the delivery of what was held, on another instance: median %s, slowest %s\n", ms(median(took)), ms(slices.Max(took)))
}

func (b *bench) keysUnderLoad(e engine) {
	fields := func(n int) string { return fmt.Sprintf(`"merchant":%q,`, merchantName(n*7919%b.merchantCount())) }
	shared := &series{name: e.name + ", one key file", perRequest: 1, fields: fields, start: func() *subject { return b.archiving(e, sharedKey) }}
	own := &series{name: e.name + ", each merchant's own key", perRequest: 1, fields: fields, start: func() *subject { return b.archiving(e, ownKeys).importKeys() }}
	b.inTurns(shared, own)
	shared.print(b.baseline())
	own.print(b.baseline())
	fmt.Printf("with its merchants' own keys, Redial keeps %.2f of its rate\n", own.rate()/shared.rate())
}
