package main

import (
	"fmt"
	"os"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/wire"
)

// sealing compares the rate with encryption.key_file to that without, one notification at a time and in batches.
func (b *bench) sealing() {
	line, _ := seal.NewLine()
	check(os.WriteFile(b.dir+"/store.key", []byte(line), 0o600))
	for _, perRequest := range []int{1, 100} {
		plain := &series{name: fmt.Sprintf("in the clear, %d a request", perRequest), perRequest: perRequest, start: func() *subject { return b.redial("") }}
		sealed := &series{name: fmt.Sprintf("sealed, %d a request", perRequest), perRequest: perRequest,
			start: func() *subject { return b.redial("encryption.key_file = 'store.key'") }}
		b.inTurns(plain, sealed)
		plain.print(b.baseline())
		sealed.print(b.baseline())
		fmt.Printf("sealed, Redial keeps %.2f of its rate\n", sealed.rate()/plain.rate())
	}
}

// rewrites times `redial reseal` after a rotation, and then `redial erase`, on an archive of 1 KiB bodies.
func (b *bench) rewrites() {
	b.withEngines(func(sqlite, postgres engine) {
		b.rotateAndErase(sqlite)
		b.rotateAndErase(postgres)
	})
}

func (b *bench) rotateAndErase(e engine) {
	keyFile, count := b.dir+"/"+e.name+".key", b.sized(50_000)
	b.command("keygen", "encryption", keyFile)
	s, l := b.archiving(e, fmt.Sprintf("retention.hot = '0s'\nencryption.key_file = %q", keyFile)), b.newLoad(count, 1)
	defer l.close()
	defer s.end()
	l.fields = func(i int) string { return fmt.Sprintf(`"merchant":"leaving","reference":"order-%d",`, i) }
	l.flood(s, 100, 8)
	l.await(0)
	b.until(100*time.Millisecond, func() bool { return s.status().Counts[wire.Delivered]+s.status().Counts[wire.Pending] == 0 })

	next := b.command("keygen", "encryption", keyFile, "--add")
	b.until(100*time.Millisecond, func() bool { return s.status().Instances[0].SealingKey == next })
	for _, command := range [][]string{{"reseal"}, {"erase", "--merchant", "leaving", "--yes"}} {
		began := time.Now()
		report := b.command(append(command, "--server", "http://"+s.address)...)
		fmt.Printf("%s: %s It took %.1f s.\n", e.name, report, time.Since(began).Seconds())
	}
}
