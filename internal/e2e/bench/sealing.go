package main

import (
	"fmt"
	"os"

	"github.com/redial-notifier/redial/internal/seal"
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
