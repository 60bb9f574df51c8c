package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// migrationLock is Redial's own advisory lock, so that it never waits for another program that uses goose.
const migrationLock = 0x72656469616c // "redial"

type postgres struct{ config *pgx.ConnConfig }

func newPostgres(url string) (postgres, error) {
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

func (p postgres) describe() (name, place string) {
	return fmt.Sprintf("PostgreSQL %s/%s", net.JoinHostPort(p.config.Host, strconv.Itoa(int(p.config.Port))), p.config.Database), ""
}
