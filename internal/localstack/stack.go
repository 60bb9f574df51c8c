// Package localstack runs a private RabbitMQ and Redis on loopback, for `redial dev`, the tests and the benchmark.
// The last two also get a private PostgreSQL.
package localstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Stack is one RabbitMQ and one Redis.
type Stack struct {
	RabbitMQ *RabbitMQ
	Redis    *Redis
	lock     *os.File
}

// Start returns once both servers work. Their data is kept in dir, where a later Start finds it again.
func Start(ctx context.Context, dir string) (*Stack, error) { return StartWith(ctx, dir, Options{}) }

// Ports are where the servers listen. Each is zero for any free one.
type Ports struct{ RabbitMQ, Redis uint16 }

// Options are for a stack that is not a test's.
type Options struct {
	Ports    Ports
	AllCores bool // as in RabbitMQOptions
}

// StartWith is Start with options.
func StartWith(ctx context.Context, dir string, options Options) (*Stack, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	s := &Stack{lock: lock}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("%s is in use by servers that are running", dir), lock.Close())
	}
	starting, ctx := errgroup.WithContext(ctx)
	starting.Go(func() (err error) {
		s.RabbitMQ, err = StartRabbitMQ(ctx, RabbitMQOptions{Dir: filepath.Join(dir, "rabbitmq"), Port: int(options.Ports.RabbitMQ), AllCores: options.AllCores})
		return err
	})
	s.Redis = &Redis{Dir: filepath.Join(dir, "redis"), Port: cmp.Or(int(options.Ports.Redis), FreePort())}
	starting.Go(func() error { return s.Redis.Restart(ctx) })
	if err := starting.Wait(); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop returns once no process of the stack is left.
func (s *Stack) Stop() {
	if s.Redis != nil {
		s.Redis.Stop()
	}
	if s.RabbitMQ != nil {
		s.RabbitMQ.Stop()
	}
	_ = s.lock.Close()
}

var handedOut sync.Map // of ports

// FreePort returns a loopback port that nothing listens on. It is below the range that the kernel gives to
// outgoing connections, so that it is still free when a server that was killed comes back.
func FreePort() int {
	for {
		port := 10000 + rand.IntN(20000)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if !errors.Is(tryBind(port), syscall.EADDRINUSE) { // any other trouble is the server's to report
			return port
		}
	}
}

// tryBind binds a port and lets it go. It does not listen: a process that is forked at that moment keeps the socket
// for a while, and a listening one would keep the port from its server.
func tryBind(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(socket) }()
	syscall.CloseOnExec(socket)
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func dial(port int) error {
	connection, err := net.Dial("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return connection.Close()
}
