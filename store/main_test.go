package store_test

import (
	"flag"
	"log"
	"testing"

	. "github.com/redial-notifier/redial/internal/storetest"
)

func TestMain(m *testing.M) {
	// The property test is the same on every run, unless these flags are given.
	for name, value := range map[string]string{"seed": "1", "checks": "80", "steps": "120", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			log.Fatal(err)
		}
	}
	Main(m)
}
