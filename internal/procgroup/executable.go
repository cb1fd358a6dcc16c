package procgroup

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// notFoundError names a program that is not on PATH. It matches exec.ErrNotFound.
type notFoundError struct{ program string }

func (e notFoundError) Error() string { return e.program + " is not on PATH" }

func (notFoundError) Unwrap() error { return exec.ErrNotFound }

// FindExecutable searches for program in the PATH of environ, which may differ from the engine's.
func FindExecutable(program string, environ []string) (string, error) {
	if filepath.Base(program) != program {
		return program, nil
	}
	for _, dir := range filepath.SplitList(Getenv(environ, "PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", notFoundError{program}
}

// Getenv returns the last value of the variable name in environ.
func Getenv(environ []string, name string) (value string) {
	for _, entry := range environ {
		if key, rest, _ := strings.Cut(entry, "="); strings.EqualFold(key, name) {
			value = rest
		}
	}
	return value
}
