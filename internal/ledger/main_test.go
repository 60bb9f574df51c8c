package ledger_test

import (
	"testing"

	. "github.com/redial-notifier/redial/internal/storetest"
)

func TestMain(m *testing.M) { Main(m) }
