package harness

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// Process is a command that has been started.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr syncBuffer
}

// CommandResult holds the exit code and output of a finished command.
type CommandResult struct {
	t              testing.TB
	ExitCode       int
	Stdout, Stderr string
}

// StartProcess starts program with the test's environment variables, working directory and stdin.
func (e *TestEnv) StartProcess(stdin, program string, args ...string) *Process {
	e.T.Helper()
	p := &Process{Cmd: exec.CommandContext(e.NewContext(), program, args...), t: e.T}
	p.Dir, p.Env, p.Stdin, p.Stdout, p.Stderr = e.Dir, e.Env, strings.NewReader(stdin), &p.stdout, &p.stderr
	require.NoError(e.T, p.Start())
	return p
}

// StartCLI starts conclave without waiting for it to exit.
func (e *TestEnv) StartCLI(args ...string) *Process { return e.StartProcess("", e.Binary, args...) }

// Run runs conclave and waits for it to exit.
func (e *TestEnv) Run(args ...string) CommandResult { return e.StartCLI(args...).WaitForExit() }

// RunWithStdin runs conclave with stdin and waits for it to exit.
func (e *TestEnv) RunWithStdin(stdin string, args ...string) CommandResult {
	return e.StartProcess(stdin, e.Binary, args...).WaitForExit()
}

// RunJSON runs conclave with --json, requires exitCode and decodes the envelope.
func (e *TestEnv) RunJSON(exitCode int, args ...string) run.Envelope {
	e.T.Helper()
	return e.Run(append(args, "--json")...).RequireExit(exitCode).DecodeEnvelope()
}

// GetOutput returns the process's stdout and stderr so far.
func (p *Process) GetOutput() string { return p.stdout.String() + p.stderr.String() }

// WaitForExit waits for the process to exit and returns its result.
func (p *Process) WaitForExit() CommandResult {
	_ = p.Wait() // The result reports a failure through its exit code.
	return CommandResult{p.t, p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// RequireExit fails the test unless the command exited with exitCode.
func (o CommandResult) RequireExit(exitCode int) CommandResult {
	o.t.Helper()
	require.Equal(o.t, exitCode, o.ExitCode, "stderr:\n%s\nstdout:\n%.3000s", o.Stderr, o.Stdout)
	return o
}

// RequireSuccess requires exit code 0.
func (o CommandResult) RequireSuccess() CommandResult {
	o.t.Helper()
	return o.RequireExit(0)
}

// Decode unmarshals stdout as JSON into target.
func (o CommandResult) Decode(target any) {
	o.t.Helper()
	require.NoError(o.t, json.Unmarshal([]byte(o.Stdout), target), "stdout:\n%.3000s\nstderr:\n%s", o.Stdout, o.Stderr)
}

// DecodeEnvelope decodes stdout as a run envelope.
func (o CommandResult) DecodeEnvelope() (envelope run.Envelope) {
	o.t.Helper()
	o.Decode(&envelope)
	return envelope
}

// syncBuffer is a buffer that is safe for concurrent reads and writes.
type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *syncBuffer) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *syncBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
