// Package toolkit provides the types and helpers that the built-in tool servers share. Each server is a sibling package
// with a function Server that returns its handlers.
package toolkit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/workspace"
)

// Handler runs a tool, and returns a value that marshals to a JSON object. A tool that reports
// problems in files lists them as "findings", of type []run.Finding.
type Handler func(ctx context.Context, env Env, arguments json.RawMessage) (any, error)

// Server maps the name of each of a server's tools in package spec to its handler.
type Server map[string]Handler

// Env is the execution environment of a tool call.
type Env struct {
	workspace.Workspace
	// Trusted allows running the project's own code, such as its tests.
	Trusted bool
	// Checks holds the settings of the gate and of the project's tests.
	Checks checkenv.Env
	// Model is nil when no provider is configured.
	Model Model
}

// ResolveDirectory is Workspace.ResolveDirectory. A directory outside the project is not trusted.
func (e Env) ResolveDirectory(path string) (Env, string, error) {
	resolved, relative, err := e.Workspace.ResolveDirectory(path)
	e.Workspace, e.Trusted = resolved, e.Trusted && resolved.Project == e.Project
	return e, relative, err
}

// ValidateNewPath is Workspace.ValidateNewPath. An existing path is an invalid argument.
func (e Env) ValidateNewPath(path string) error {
	err := e.Workspace.ValidateNewPath(path)
	if errors.Is(err, workspace.ErrExists) {
		return fmt.Errorf("%w: %w", ErrInvalidArguments, err)
	}
	return err
}

// Model calls a language model. The implementation masks secrets and records cost.
type Model interface {
	// Complete returns the reply's text; with a schema (portable JSON Schema, or ""), its JSON.
	Complete(ctx context.Context, prompt, schema string) (string, error)
}
