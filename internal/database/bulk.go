package database

import (
	"context"
	"database/sql"
	"math/bits"
	"strconv"
	"strings"
)

// mostAtOnce is how many rows one statement takes. PostgreSQL needs several for each round trip, and SQLite is slow to find
// its way among very many placeholders.
const mostAtOnce = 32

// bulk is a statement that takes any number of rows of values. Its template is given each row's placeholders,
// which begin at $2. $1 is the namespace.
type bulk struct {
	name   string
	width  int // of a row
	values []any
}

func (b *bulk) add(row ...any) { b.width, b.values = len(row), append(b.values, row...) }

// inParts calls run with a prepared statement for each part of the rows. The parts' sizes are powers of two,
// so that there are few different statements.
func (b *bulk) inParts(ctx context.Context, db *DB, tx *sql.Tx, run func(prepared *sql.Stmt, arguments []any) error) error {
	var arguments []any
	for values := b.values; len(values) > 0; {
		rows := min(mostAtOnce, 1<<(bits.Len(uint(len(values)/b.width))-1))
		prepared, err := tx.PrepareContext(ctx, statement(db, b.name, placeholders(rows, b.width)).text) // the transaction's end closes it
		if err != nil {
			return err
		}
		for size := rows * b.width; len(values) >= size; values = values[size:] {
			arguments = append(append(arguments[:0], db.namespace), values[:size]...)
			if err := run(prepared, arguments); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bulk) run(ctx context.Context, db *DB, tx *sql.Tx) error {
	return b.inParts(ctx, db, tx, func(prepared *sql.Stmt, arguments []any) error {
		_, err := prepared.ExecContext(ctx, arguments...)
		return err
	})
}

// each calls read for every row of the results.
func (b *bulk) each(ctx context.Context, db *DB, tx *sql.Tx, read func(*sql.Rows) error) error {
	return b.inParts(ctx, db, tx, func(prepared *sql.Stmt, arguments []any) error {
		rows, err := prepared.QueryContext(ctx, arguments...)
		if err != nil {
			return err
		}
		return readRows(rows, read)
	})
}

// placeholders returns the list of each row's, as in "$2, $3".
func placeholders(rows, width int) []string {
	lists, row := make([]string, rows), make([]string, width)
	for i := range lists {
		for column := range row {
			row[column] = "$" + strconv.Itoa(2+i*width+column)
		}
		lists[i] = strings.Join(row, ", ")
	}
	return lists
}
