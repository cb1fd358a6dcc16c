package mcppool

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/procgroup"
)

const (
	// shutdownGracePeriod is how long a server has to exit after its stdin is closed, before it is killed.
	shutdownGracePeriod = time.Second
	maxStderrTailBytes  = 1000
)

// process is a stdio server. Its child processes are terminated with it.
type process struct {
	input, output *os.File
	kill          context.CancelFunc
	exited        chan struct{}
	// err is set before exited is closed.
	err        error
	stderrTail []byte
}

func startProcess(server Server) (*process, error) {
	settings := server.Config
	dir, environ := settings.Cwd, slices.Clone(server.Environ)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(server.Project, dir)
	}
	for name, value := range settings.Env {
		environ = append(environ, name+"="+value)
	}
	program, err := procgroup.FindExecutable(settings.Command, environ)
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		stdin.Close()
		input.Close()
		return nil, err
	}
	lifetimeCtx, kill := context.WithCancel(context.Background())
	p := &process{input: input, output: output, kill: kill, exited: make(chan struct{})}
	command := exec.CommandContext(lifetimeCtx, program, settings.Args...)
	command.Dir, command.Env, command.WaitDelay = dir, append([]string{}, environ...), shutdownGracePeriod/10
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, p
	go func() {
		p.err = procgroup.Run(command)
		close(p.exited)
		stdin.Close()
		stdout.Close()
	}()
	return p, nil
}

// Write retains the last maxStderrTailBytes of the server's stderr.
func (p *process) Write(data []byte) (int, error) {
	p.stderrTail = append(p.stderrTail, data...)
	for len(p.stderrTail) > maxStderrTailBytes {
		// Drop whole lines, because a truncated secret would not be masked.
		end := slices.Index(p.stderrTail, '\n')
		if end < 0 {
			end = len(p.stderrTail) - 1
		}
		p.stderrTail = p.stderrTail[end+1:]
	}
	return len(data), nil
}

// getExitError returns the exit status and stderr tail as an error, or nil if the process is still running.
func (p *process) getExitError() error {
	select {
	case <-p.exited:
	case <-time.After(shutdownGracePeriod / 4):
		return nil
	}
	message := "process exited"
	if p.err != nil {
		message = p.err.Error()
	}
	if stderr := strings.TrimSpace(string(p.stderrTail)); stderr != "" {
		message += "; stderr: " + stderr
	}
	return errors.New(message)
}

// killOnStalledCall kills the server if a call is still blocked shutdownGracePeriod after ctx is done, as when the
// server stops reading stdin. The caller must call release when the call returns.
func (p *process) killOnStalledCall(ctx context.Context) (release func()) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(shutdownGracePeriod):
			p.kill()
		}
	})
	return func() {
		stop()
		close(done)
	}
}

func (p *process) stop() {
	p.input.Close()
	select {
	case <-p.exited:
	case <-time.After(shutdownGracePeriod):
	}
	p.kill()
	<-p.exited
	p.output.Close()
}
