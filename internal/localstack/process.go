package localstack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a child that is only ever signalled by its own pid.
type Process struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Spawn starts a command and appends its output to a log file. The child is in a group of its own,
// so that Ctrl-C reaches only its parent, which then stops things in order.
func Spawn(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	attributes := childAttributes()
	if command.SysProcAttr != nil {
		attributes.Credential = command.SysProcAttr.Credential
	}
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, attributes
	p, started := &Process{command: command, logPath: logPath, exited: make(chan struct{})}, make(chan error)
	go func() {
		runtime.LockOSThread() // Linux ties the child's life to the thread that started it
		defer close(p.exited)
		err := command.Start()
		started <- err
		if err == nil {
			_ = command.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Signal does nothing to a process that has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Wait returns the exit status once the process has ended; -1 means that a signal ended it.
func (p *Process) Wait() int {
	<-p.exited
	return p.command.ProcessState.ExitCode()
}

// Kill is kill -9. It may be called again, and on nil.
func (p *Process) Kill() {
	if p != nil {
		p.Signal(syscall.SIGKILL)
		p.Wait()
	}
}

// Stop asks the process to end, and kills it if it takes half a minute. It may be called again, and on nil.
func (p *Process) Stop() {
	if p != nil {
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGCONT)
		defer time.AfterFunc(30*time.Second, p.Kill).Stop()
		p.Wait()
	}
}

// Log returns all that the process, and any earlier one with the same log file, has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// Await returns once probe succeeds. It kills the process if it gives up.
func (p *Process) Await(ctx context.Context, probe func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := probe()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			p.Kill()
			return fmt.Errorf("%s did not become ready (%w): %w; see %s", p.command.Path, ctx.Err(), err, p.logPath)
		case <-p.exited:
			lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
			return fmt.Errorf("%s exited; %s ends with:\n%s", p.command.Path, p.logPath, strings.Join(lines[max(len(lines)-20, 0):], "\n"))
		}
	}
}

// AwaitOutput is Await for a text in the process's log.
func (p *Process) AwaitOutput(ctx context.Context, text string) error {
	return p.Await(ctx, func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("it has not printed %q", text)
		}
		return nil
	})
}
