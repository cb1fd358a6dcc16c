// Package command runs the program of a sequence's run step, without a shell.
package command

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/procgroup"
	"github.com/conclave/conclave/run"
)

const (
	// MaxStreamBytes bounds the stdout and the stderr that a step keeps.
	MaxStreamBytes = 1 << 20
	// maskMarginBytes is captured past MaxStreamBytes, so that a secret that spans the limit is masked.
	maskMarginBytes = 64 << 10
	// pipeCloseTimeout bounds the wait for a descendant that keeps the program's output open.
	pipeCloseTimeout = 2 * time.Second
)

// Program is a resolved command.
type Program struct {
	Path, Directory    string
	Arguments, Environ []string
	// Mask removes the secrets from output.
	Mask func(string) string
}

// FindProgram returns the path of the program name: in the PATH of environ, or relative to directory.
func FindProgram(name, directory string, environ []string) (string, error) {
	path, err := procgroup.FindExecutable(name, environ)
	if err == nil && !filepath.IsAbs(path) {
		path = filepath.Join(directory, path)
	}
	if err == nil {
		path, err = exec.LookPath(path)
	}
	if err != nil {
		return "", run.Invalid("cannot start the program: %v", err)
	}
	if extension := strings.ToLower(filepath.Ext(path)); runtime.GOOS == "windows" &&
		(extension == ".bat" || extension == ".cmd") {
		return "", run.Invalid("%s is a batch file, whose arguments cmd.exe would interpret; name cmd /c to allow that",
			path)
	}
	return path, nil
}

// Run waits for the program, and kills it and its descendants when ctx ends. It fails only if the program did not
// start. exitStatus describes how the program ended, such as "exit status 2".
func (p Program) Run(ctx context.Context) (output run.CommandOutput, exitStatus string, err error) {
	var stdout, stderr prefixBuffer
	cmd := exec.CommandContext(ctx, p.Path, p.Arguments...)
	// A nil Env would pass on the worker's own environment.
	cmd.Dir, cmd.Env = p.Directory, append([]string{"PWD=" + p.Directory}, p.Environ...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, pipeCloseTimeout
	if err := procgroup.RunWithWatchdog(cmd); cmd.ProcessState == nil {
		return output, "", run.Invalid("cannot start the program: %v", err)
	}
	output.ExitCode = cmd.ProcessState.ExitCode()
	output.Stdout, output.TruncatedStdout = stdout.getMasked(p.Mask)
	output.Stderr, output.TruncatedStderr = stderr.getMasked(p.Mask)
	return output, cmd.ProcessState.String(), nil
}

// prefixBuffer keeps the start of a stream, and discards the rest so that the program does not block.
type prefixBuffer struct{ data []byte }

func (b *prefixBuffer) Write(data []byte) (int, error) {
	b.data = append(b.data, data[:min(len(data), MaxStreamBytes+maskMarginBytes-len(b.data))]...)
	return len(data), nil
}

// getMasked returns either the whole stream or its start.
func (b *prefixBuffer) getMasked(mask func(string) string) (whole *string, truncated string) {
	masked := mask(strings.ToValidUTF8(string(b.data), "\uFFFD"))
	if len(b.data) <= MaxStreamBytes {
		return &masked, ""
	}
	// The margin may end with part of a secret, which no rule matches.
	keptBytes := min(MaxStreamBytes, len(masked)-(len(b.data)-MaxStreamBytes))
	return nil, strings.ToValidUTF8(masked[:max(keptBytes, 0)], "") + "…"
}
