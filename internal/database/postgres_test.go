package database

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

func newPostgresURL(t *testing.T) string {
	t.Parallel()
	return must(server.CreateDatabase(t.Context(), rand.Text()))
}

func TestAConnectionThatCannotWriteIsNotUsedAgain(t *testing.T) {
	a := open(t, newPostgresURL(t))
	must(a.writer.Exec("SET default_transaction_read_only = on")) // as on a primary that has been demoted
	if err := a.AddAudit(a.ctx, auditRow(1)); err == nil || !strings.Contains(err.Error(), "read-only transaction") {
		t.Fatalf("the first write: %v", err)
	}
	equal(t, "the next write", a.AddAudit(a.ctx, auditRow(2)), nil)
}

func TestASilentHostDoesNotHideTheNext(t *testing.T) {
	url, silent := newPostgresURL(t), must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = silent.Close() }()
	db := must(Open(strings.Replace(url, "@", "@"+silent.Addr().String()+",", 1), "redial"))
	defer db.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	// On a busy machine, the host that is well may also miss its turn.
	for err := db.prober.PingContext(ctx); err != nil; err = db.prober.PingContext(ctx) {
		if ctx.Err() != nil {
			t.Fatal(err)
		}
	}
}

func TestTheHostsBeforeTheLastShareASecondUnlessTheURLSaysOtherwise(t *testing.T) {
	for url, want := range map[string]time.Duration{
		"postgres://a/redial": 0, "postgres://a/redial?sslmode=prefer": 0, "postgres://a:1,a:2/redial": time.Second,
		"postgres://a,b,c/redial": time.Second / 2, "postgres://a,b/redial?connect_timeout=3": 3 * time.Second,
	} {
		equal(t, url, must(newPostgres(url)).config.ConnectTimeout, want)
	}
}

func TestInstancesWriteAtOnceWhateverTheServersDefaultIsolation(t *testing.T) {
	url := newPostgresURL(t) + "&default_transaction_isolation=serializable"
	a := open(t, url)
	twin := must(Open(url, a.namespace))
	defer twin.Close()
	var writing errgroup.Group
	for instance, db := range []*DB{a.DB, twin} {
		writing.Go(func() (err error) {
			for i := 0; i < 30 && err == nil; i++ {
				_, err = db.Put(a.ctx, []ledger.WholeRecord{sample(fmt.Sprint(instance, "-", i), store.Delivered, 0)}, nil)
			}
			return err
		})
	}
	equal(t, "writing", writing.Wait(), nil)
}

func TestOpenRefusesTheParametersThatWouldFailEveryConnection(t *testing.T) {
	url := newPostgresURL(t)
	for _, name := range unsupportedParameters {
		if _, err := Open(url+"&"+name+"=1", "redial"); err == nil || !strings.Contains(err.Error(), "the parameter "+name) {
			t.Errorf("opening with %s: %v", name, err)
		}
		if _, err := pgx.Connect(t.Context(), url+"&"+name+"=1"); err == nil || !strings.Contains(err.Error(), "FATAL") {
			t.Errorf("%s need not be refused, as connecting with it gives %v", name, err)
		}
	}
	open(t, url+"&search_path=public&options=-c%20statement_timeout%3D1min&target_session_attrs=read-write&connect_timeout=60")
}
