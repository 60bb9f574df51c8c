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

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// migrationLock is Redial's own advisory lock, so that it never waits for another program that uses goose.
const migrationLock = 0x72656469616c // "redial"

var credentialsThenHost = regexp.MustCompile(`^[a-z]+://[^@/?#]*@[^@]*$`)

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
		return postgres{}, errors.New("is not a URL of the form postgres://user:password@host:port/database, or has a wrong parameter")
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "redial"
	}
	return postgres{config}, nil
}

func (p postgres) newPool(bool) *sql.DB { return stdlib.OpenDB(*p.config) }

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
func (p postgres) purge(context.Context, *sql.DB) {}

func (p postgres) name() string {
	return fmt.Sprintf("PostgreSQL %s/%s", net.JoinHostPort(p.config.Host, strconv.Itoa(int(p.config.Port))), p.config.Database)
}
