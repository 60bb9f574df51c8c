package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// migrationLock is Redial's own advisory lock, so that it never waits for another program that uses goose.
const migrationLock = 0x72656469616c // "redial"

// connectionLife bounds how long a connection stays with a server that a failover has demoted, as that still answers reads.
const connectionLife = time.Minute

// readOnlyTransaction is the SQLSTATE with which a standby refuses a write.
const readOnlyTransaction = "25006"

var credentialsThenHost = regexp.MustCompile(`^[a-z]+://[^@/?#]*@[^@]*$`)

// unsupportedParameters are those of libpq and pgxpool that pgx lacks. It would send them to the server as settings,
// and the server would refuse every connection.
var unsupportedParameters = []string{
	"fallback_application_name", "hostaddr", "load_balance_hosts", "requirepeer",
	"gssdelegation", "gssencmode", "gsslib",
	"keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval",
	"requiressl", "ssl_max_protocol_version", "ssl_min_protocol_version", "sslcompression", "sslcrl", "sslcrldir",
	"pool_health_check_period", "pool_max_conn_idle_time", "pool_max_conn_lifetime", "pool_max_conns", "pool_min_conns",
}

type postgres struct{ config *pgx.ConnConfig }

func newPostgres(url string) (postgres, error) {
	// The parser would take the rest of such a password for the host or the database, which are logged.
	if strings.Contains(url, "@") && !credentialsThenHost.MatchString(url) {
		return postgres{}, errors.New("may have one @, just before the host; elsewhere write @ as %40, and in a password also / as %2F, ? as %3F and # as %23")
	}
	config, err := pgx.ParseConfig(url)
	if unreadable, is := errors.AsType[*fs.PathError](err); is {
		return postgres{}, unreadable
	} else if err != nil { // the parser's own error may quote the password
		return postgres{}, errors.New("is not a URL of the form postgres://user:password@host:port/database, or has a wrong parameter; " +
			"write % as %25 and a space as %20")
	}
	for _, name := range unsupportedParameters {
		if _, isGiven := config.RuntimeParams[name]; isGiven {
			return postgres{}, fmt.Errorf("has the parameter %s, which Redial's PostgreSQL driver does not support; remove it", name)
		}
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "redial"
	}
	// A silent host would otherwise use up the caller's patience, which may be two seconds, before the next is tried.
	if hosts := countHosts(config); hosts > 1 && config.ConnectTimeout == 0 {
		config.ConnectTimeout = time.Second / time.Duration(hosts-1)
	}
	// A connection that may not write is closed, so that the next write looks for the primary afresh.
	staysOpen := config.OnPgError
	config.OnPgError = func(connection *pgconn.PgConn, refusal *pgconn.PgError) bool {
		return refusal.Code != readOnlyTransaction && staysOpen(connection, refusal)
	}
	return postgres{config}, nil
}

// countHosts counts each once, though pgx lists a host twice if it may try it both with TLS and without.
func countHosts(config *pgx.ConnConfig) int {
	addresses := map[string]bool{addressOf(config.Host, config.Port): true}
	for _, fallback := range config.Fallbacks {
		addresses[addressOf(fallback.Host, fallback.Port)] = true
	}
	return len(addresses)
}

func addressOf(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (p postgres) newPool(bool) *sql.DB {
	pool := stdlib.OpenDB(*p.config)
	pool.SetConnMaxLifetime(connectionLife)
	return pool
}

func (postgres) check() error { return nil }

func (postgres) migrations() (goose.Dialect, lock.SessionLocker, error) {
	const secondsBetweenTries, tries = 1, 5
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(migrationLock), lock.WithLockTimeout(secondsBetweenTries, tries))
	return goose.DialectPostgres, locker, err
}

func (postgres) beginWrite(ctx context.Context, tx *sql.Tx) error {
	return statement(&DB{}, "begin_postgres", struct{}{}).run(ctx, tx)
}

// purge leaves it to VACUUM.
func (postgres) purge(context.Context, *sql.DB) {}

func (postgres) purgeIfOwed(context.Context, *sql.DB) {}

func (p postgres) name() string {
	return fmt.Sprintf("PostgreSQL %s/%s", addressOf(p.config.Host, p.config.Port), p.config.Database)
}
