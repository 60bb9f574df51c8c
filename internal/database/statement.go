package database

import (
	"context"
	"database/sql"
	"embed"
	"strconv"
	"strings"
	"text/template"
)

//go:embed sql migrations
var files embed.FS

// templates are the files in sql/. Each is given a binder, and no value reaches a query's text but through its methods.
var templates = template.Must(template.ParseFS(files, "sql/*.sql"))

// binder is what a template works with: its input, and a way to pass values as arguments.
type binder[Input any] struct {
	In        Input
	namespace string
	arguments []any
}

// Bind returns the placeholder of a value.
func (b *binder[Input]) Bind(value any) string {
	b.arguments = append(b.arguments, value)
	return "$" + strconv.Itoa(len(b.arguments))
}

// Namespace returns the placeholder of the namespace.
func (b *binder[Input]) Namespace() string { return b.Bind(b.namespace) }

// query is a statement with its arguments.
type query struct {
	text      string
	arguments []any
}

func statement[Input any](db *DB, name string, input Input) query {
	var text strings.Builder
	b := &binder[Input]{In: input, namespace: db.namespace}
	if err := templates.ExecuteTemplate(&text, name+".sql", b); err != nil {
		panic(err) // the template and its input are both in this package
	}
	return query{text: strings.TrimSpace(text.String()), arguments: b.arguments}
}

// session is a pool or a transaction.
type session interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

func (q query) run(ctx context.Context, in session) error {
	_, err := in.ExecContext(ctx, q.text, q.arguments...)
	return err
}

// one reads the only row. It returns sql.ErrNoRows if there is none.
func (q query) one(ctx context.Context, in session, columns ...any) error {
	return in.QueryRowContext(ctx, q.text, q.arguments...).Scan(columns...)
}

// each calls read for every row.
func (q query) each(ctx context.Context, in session, read func(*sql.Rows) error) error {
	rows, err := in.QueryContext(ctx, q.text, q.arguments...)
	if err != nil {
		return err
	}
	return readRows(rows, read)
}

func readRows(rows *sql.Rows, read func(*sql.Rows) error) error {
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
