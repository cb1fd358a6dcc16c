package testgen

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
)

// target is a source file with the location and runner of its tests.
type target struct {
	*generate.Source
	suite
	adapter languageAdapter
	env     toolkit.Env
	// testFile is the path of the new test file, which does not exist yet.
	testFile        string
	getTestFilePath func(marker string) string
	// module identifies the source in tests: a Go package name, a relative path or a dotted module name.
	module string
}

func openTarget(env toolkit.Env, file, framework string) (*target, error) {
	s, err := generate.OpenSource(env, file)
	if err != nil {
		return nil, err
	}
	if !filepath.IsLocal(s.Path) {
		return nil, fmt.Errorf("%s: %w (project root: %s)", s.Path, workspace.ErrOutsideProject, env.Project)
	}
	t := &target{Source: s, adapter: adapters[s.Language], env: env}
	if t.adapter == nil {
		return nil, s.NewUnsupportedError()
	}
	stem := strings.TrimSuffix(path.Base(s.Path), path.Ext(s.Path))
	if !t.adapter.locateTests(t, path.Dir(s.Path), stem, text.FoldName(framework)) {
		return nil, fmt.Errorf("%w: unsupported framework %q for %s: "+
			"use go test for Go, pytest for Python, and vitest or jest for JavaScript and TypeScript",
			toolkit.ErrInvalidArguments, framework, s.Path)
	}
	return t, generate.CheckSize(s.Path, s.Text)
}

// selectTestFilePath uses the conventional test file name, or adds a "generated" marker if that file exists.
func (t *target) selectTestFilePath() {
	for attempt := 0; ; attempt++ {
		t.testFile = t.getTestFilePath([]string{"", "generated", fmt.Sprint("generated", attempt)}[min(attempt, 2)])
		if _, err := os.Lstat(filepath.Join(t.env.Project, t.testFile)); err != nil {
			return
		}
	}
}

const testPrompt = `Write unit tests for %s with %s. They will be saved as %s.
%s

Cover the normal cases, the edge cases and the errors of what it exports. Every test must assert something, and must not need the network, the clock, or another test. Use no library that the file does not already use. Text like [secret:...] stands for a hidden value, so never compare with it.

Reply with header (imports and shared helpers) and tests, each with its name and its complete code. The file is the header followed by the tests, and any test may be left out of it. %s`

const testSchema = `{"type":"object","additionalProperties":false,"required":["header","tests"],"properties":{"header":{"type":"string"},
	"tests":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["name","code"],"properties":{"name":{"type":"string"},"code":{"type":"string"}}}}}}`

func (t *target) buildModelRequest() generate.ModelRequest {
	source := text.FormatCodeBlock(string(t.Language), t.Text)
	return generate.ModelRequest{
		Prompt: fmt.Sprintf(testPrompt, t.Path, t.runner, t.testFile, source, t.adapter.describeStyle(t)),
		Schema: testSchema,
	}
}
