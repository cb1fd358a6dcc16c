package datadir

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// spawnEngine starts a detached engine and waits until it serves or exits.
func (h Home) spawnEngine(ctx context.Context, binary string) (*Engine, error) {
	cmd, err := h.newEngineCommand(binary)
	if err != nil {
		return nil, err
	}
	// A pipe carries the reason for a failed start even when the disk is full.
	output, input, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start the engine: %w", err)
	}
	defer output.Close()
	cmd.Stderr = input
	err = cmd.Start()
	_ = input.Close()
	if err != nil {
		return nil, fmt.Errorf("start the engine: %w", err)
	}
	failed := make(chan error, 1)
	go func() {
		message, _ := io.ReadAll(output)
		_ = cmd.Wait()
		failed <- fmt.Errorf("the engine did not start: %s",
			cmp.Or(string(bytes.TrimSpace(message)), cmd.ProcessState.String()))
	}()

	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case failure := <-failed:
			// It may have lost the engine lock to a `conclave serve` process, which is equally usable.
			if e, err := h.findStableEngine(ctx); err == nil {
				return e, nil
			}
			return nil, failure
		case <-time.After(pollInterval):
		}
		if e, err := h.FindEngine(ctx); !errors.Is(err, ErrNotRunning) {
			return e, err
		}
	}
}

func (h Home) newEngineCommand(binary string) (*exec.Cmd, error) {
	path, err := exec.LookPath(cmp.Or(binary, os.Getenv("CONCLAVE_BINARY"), "conclave"))
	if err != nil {
		return nil, fmt.Errorf("no engine is running, and the conclave executable is required to start one: %w; "+
			"install it on PATH or set CONCLAVE_BINARY", err)
	}
	// The engine's working directory is the home, so relative paths must be resolved first.
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(h.Dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "serve", "--background")
	cmd.Dir = dir
	cmd.Env = append(GetChildEnviron(), "CONCLAVE_HOME="+dir)
	cmd.SysProcAttr = newDetachedProcAttr()
	return cmd, nil
}
