// Package proctest runs real processes on loopback for tests and benchmarks.
package proctest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// Process is a child that can be stopped and started again.
type Process struct {
	// Argv is the command line, and LogPath where its output is appended.
	Argv    []string
	LogPath string
	// Env is added to this process's environment, as NAME=value.
	Env []string

	cmd    *exec.Cmd
	exited chan struct{}
	err    error
}

// Start runs the command.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.Argv[0], p.Argv[1:]...)
	exited := make(chan struct{})
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.Argv[0], err)
	}
	p.cmd = cmd
	p.exited = exited
	go func() {
		p.err = cmd.Wait()
		close(exited)
	}()
	return nil
}

// PID is the running process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has been started and has not ended.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Signal sends a signal to the running process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the process at once, if it is running, and waits for that.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // it may have ended by itself
		<-p.exited
	}
}

// Stop interrupts the process, and returns an error unless it then ends cleanly.
func (p *Process) Stop() error {
	const stopTimeout = 30 * time.Second
	if err := p.Signal(os.Interrupt); err != nil {
		return err
	}
	select {
	case <-p.exited:
		return p.err
	case <-time.After(stopTimeout):
		p.Kill()
		return errors.New("the process did not stop when interrupted")
	}
}

// Until polls a condition, and returns its last error if ctx ends first.
func Until(ctx context.Context, condition func() error) error {
	for {
		err := condition()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
