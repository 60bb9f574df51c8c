package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Postgres is a private PostgreSQL server, which lets anybody on loopback in as its superuser.
type Postgres struct {
	*Process
	Port int
	// Bin is the folder of its programs, such as pg_dump.
	Bin string

	dir       string
	arguments []string
	owner     *syscall.Credential // nil unless this process is root's, as PostgreSQL refuses to run as root
}

// StartPostgres gives the server a temporary folder, which Remove deletes. arguments go on its command line.
func StartPostgres(ctx context.Context, arguments ...string) (_ *Postgres, err error) {
	p := &Postgres{Port: FreePort(), arguments: arguments}
	debians, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is valid
	program, err := find("initdb", debians...)
	if err != nil {
		return nil, errors.New("PostgreSQL's initdb is not installed: install the package postgresql, or run `make test`, which does")
	}
	p.Bin = filepath.Dir(program)
	// A test's own folder will not do, as only this process's user may enter it.
	p.dir, err = os.MkdirTemp("", "redial-postgres-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Remove()
		}
	}()
	if err := p.handOverFromRoot(); err != nil {
		return nil, err
	}
	if output, err := p.command("initdb", "--username", "redial", "--auth", "trust", "--no-sync", "--encoding", "UTF8", "--locale", "C").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, output)
	}
	return p, p.Restart(ctx)
}

func (p *Postgres) handOverFromRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // both are numbers on every Unix
	gid, _ := strconv.Atoi(nobody.Gid)
	p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(p.dir, uid, gid)
}

func (p *Postgres) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.Bin, program), append([]string{"-D", filepath.Join(p.dir, "data")}, arguments...)...)
	command.Dir, command.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	return command
}

// URL is the value for database.url.
func (p *Postgres) URL(database string) string {
	return "postgres://redial@" + Loopback(p.Port) + "/" + database + "?sslmode=disable"
}

// CreateDatabase returns the URL of a new, empty one.
func (p *Postgres) CreateDatabase(ctx context.Context, name string) (string, error) {
	connection, err := pgx.Connect(ctx, p.URL("postgres"))
	if err != nil {
		return "", err
	}
	defer func() { _ = connection.Close(ctx) }()
	_, err = connection.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
	return p.URL(name), err
}

// Restart brings back a server that has crashed, on the same port and with the same data.
func (p *Postgres) Restart(ctx context.Context) (err error) {
	// It needs no socket file, and keeps its shared memory in its own folder, so that nothing outlives it.
	command := p.command("postgres", append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(p.Port), "-k", "",
		"-c", "dynamic_shared_memory_type=mmap"}, p.arguments...)...)
	p.Process, err = Spawn(command, filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	return p.Await(ctx, func() error {
		connection, err := pgx.Connect(ctx, p.URL("postgres"))
		if err != nil {
			return err
		}
		return connection.Close(ctx)
	})
}

// Crash ends the server and its children at once, with nothing written. It may be called again.
func (p *Postgres) Crash() {
	if p.Process != nil {
		p.Signal(syscall.SIGQUIT)
		p.Wait()
	}
}

// Remove ends the server and deletes its data.
func (p *Postgres) Remove() {
	p.Crash()
	_ = os.RemoveAll(p.dir)
}
