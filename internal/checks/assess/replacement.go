package assess

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/mcppool"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// ResolveTool resolves the step's tool among a configured server's tools, and copies the tool's hints.
func ResolveTool(s *plan.Step, tools map[string]mcppool.ToolHints) error {
	hints, found := tools[s.Spec.Tool]
	// A server that replaces a built-in may take only one file at a time.
	singleFileTool := map[string]string{"scan_files": "scan_file", "batch_review": "review_file"}[s.Spec.Tool]
	if !found && s.Headline != "" {
		if hints, found = tools[singleFileTool]; found {
			s.Spec.Tool, s.CallsPerFile = singleFileTool, true
		}
	}
	if !found {
		name, err := run.ParseChoice("tool of "+s.Spec.MCP, s.Spec.Tool, slices.Sorted(maps.Keys(tools)))
		if err != nil {
			return err
		}
		s.Spec.Tool, hints = name, tools[name]
	}
	if hints.UnavailableReason != "" {
		return run.Invalid("tool %q of %s cannot be called: %s", s.Spec.Tool, s.Spec.MCP, hints.UnavailableReason)
	}
	s.ReadOnly, s.IsRetryable = hints.ReadOnly, hints.ReadOnly || hints.Idempotent || s.Spec.Idempotent
	return nil
}

// ToolCallFunc invokes a tool with JSON arguments.
type ToolCallFunc func(arguments json.RawMessage) (json.RawMessage, error)

// CallReplacementServer calls a server that replaces a built-in one in a pre-built check. Such a server reads from
// disk, so staged content that differs from the working copy is written to a temporary directory in gitDir.
func CallReplacementServer(
	step plan.Step,
	arguments json.RawMessage,
	project toolkit.Env,
	gitDir string,
	call ToolCallFunc,
) (json.RawMessage, error) {
	var params map[string]any
	var fileArguments struct{ FilePaths []string }
	if err := errors.Join(json.Unmarshal(arguments, &params), json.Unmarshal(arguments, &fileArguments)); err != nil {
		return nil, err
	}
	if fileArguments.FilePaths == nil {
		return call(arguments)
	}
	tempDir := ""
	if project.Staged != nil {
		var err error
		if tempDir, err = os.MkdirTemp(gitDir, "conclave-staged-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(tempDir)
	}
	paths := make([]string, len(fileArguments.FilePaths))
	for i, file := range fileArguments.FilePaths {
		var err error
		if paths[i], err = materializeFile(project, file, tempDir); err != nil {
			return nil, err
		}
	}
	data, err := callWithPaths(paths, params, step.CallsPerFile, call)
	if tempDir != "" {
		for _, prefix := range []string{tempDir + string(filepath.Separator), project.Rel(tempDir) + "/"} {
			quoted, _ := run.EncodeJSON(prefix) // A string always marshals.
			data = bytes.ReplaceAll(data, quoted[1:len(quoted)-1], nil)
		}
	}
	return data, err
}

func materializeFile(project toolkit.Env, file, tempDir string) (string, error) {
	path, err := project.ResolvePath(file)
	if err != nil || project.Staged == nil {
		return path, err
	}
	staged, ok, err := project.Staged(file)
	if err != nil || !ok {
		return path, err
	}
	// With a base, the working copy equals the blob, whose content is truncated above MaxFileSize.
	if len(staged) > workspace.MaxFileSize && project.ListStaged != nil {
		return path, nil
	}
	if len(staged) > workspace.MaxFileSize || !filepath.IsLocal(file) {
		return "", errors.New(file + " cannot be passed to a configured server: " +
			"the file exceeds the size limit or is outside the project")
	}
	if workingCopy, err := os.ReadFile(path); err == nil && bytes.Equal(workingCopy, staged) {
		return path, nil
	}
	path = filepath.Join(tempDir, file)
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, staged, 0o600))
}

func callWithPaths(
	paths []string,
	params map[string]any,
	callsPerFile bool,
	call ToolCallFunc,
) (json.RawMessage, error) {
	callWithParam := func(name string, value any) (json.RawMessage, error) {
		params[name] = value
		arguments, err := json.Marshal(params)
		if err != nil {
			return nil, err
		}
		return call(arguments)
	}
	if !callsPerFile {
		return callWithParam("filePaths", paths)
	}
	delete(params, "filePaths")
	findings, results := []json.RawMessage{}, []json.RawMessage{}
	for _, path := range paths {
		data, err := callWithParam("filePath", path)
		var result struct{ Findings []json.RawMessage }
		if err != nil || json.Unmarshal(data, &result) != nil || result.Findings == nil {
			return data, err
		}
		findings, results = append(findings, result.Findings...), append(results, data)
	}
	return run.EncodeJSON(map[string]any{"findings": findings, "files": results})
}
