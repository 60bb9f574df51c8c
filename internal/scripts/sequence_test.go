package scripts_test

import (
	"testing"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestWritingASequenceFromAnotherPackageAllocatesNothing(t *testing.T) {
	b := OpenBench(t, store.Options{URL: Shared.URL()})
	inputs := &b.Runner().NewRequest(b.Ctx, idleScript).Inputs
	allocations := testing.AllocsPerRun(1000, func() {
		text, flag, long, count, rate := "text", true, int64(1), 1, 0.5
		inputs.Texts(&text)
		inputs.Flags(&flag)
		inputs.Longs(&long)
		inputs.Ints(&count)
		inputs.Floats(&rate)
	})
	Equal(t, "allocations", allocations, 0)
}
