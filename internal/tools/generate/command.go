package generate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/procgroup"
	"github.com/conclave/conclave/internal/text"
)

const maxOutputBytes = 4000

// Command is an invocation of a program installed by the user, such as go or node.
type Command struct {
	// Args starts with the program name, which is resolved with the PATH in Environ.
	Args    []string
	Dir     string
	Environ []string
	Timeout time.Duration
	// Stdout, if set, receives standard output instead of CommandResult.Output.
	Stdout io.Writer
}

// CommandResult is the exit code and output of a command.
type CommandResult struct {
	ExitCode int
	// Output is the last maxOutputBytes bytes of the command's output.
	Output string
}

// ErrTimeout indicates that a command was killed after its timeout.
var ErrTimeout = errors.New("killed after the timeout")

// Run executes the command, waits for it, and kills any remaining descendant processes. A non-zero
// exit code is not an error.
func (c Command) Run(ctx context.Context) (CommandResult, error) {
	program, err := procgroup.FindExecutable(c.Args[0], c.Environ)
	if err != nil {
		return CommandResult{}, err
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var output tailBuffer
	cmd := exec.CommandContext(timeoutCtx, program, c.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, &output, &output
	// With a nil Env, the child would inherit this process's environment.
	cmd.Env = append([]string{"PWD=" + c.Dir}, c.Environ...)
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	cmd.WaitDelay = 2 * time.Second
	err = procgroup.Run(cmd)
	switch {
	case ctx.Err() != nil:
		return CommandResult{}, ctx.Err()
	case timeoutCtx.Err() != nil:
		return CommandResult{}, fmt.Errorf("%s was %w of %s", filepath.Base(program), ErrTimeout, c.Timeout)
	case cmd.ProcessState == nil:
		return CommandResult{}, err
	}
	return CommandResult{cmd.ProcessState.ExitCode(),
		strings.TrimSpace(text.StripControlCharacters(string(output)))}, nil
}

// RestrictGoEnviron returns environ with downloads and cgo disabled, so that the go command can safely compile
// an untrusted project.
func RestrictGoEnviron(environ []string) []string {
	return append(environ[:len(environ):len(environ)], "GOTOOLCHAIN=local", "GOPROXY=off", "GONOPROXY=none",
		"CGO_ENABLED=0")
}

type tailBuffer []byte

func (t *tailBuffer) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutputBytes):]
	return len(p), nil
}
