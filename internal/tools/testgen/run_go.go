package testgen

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/conclave/conclave/internal/checks/coverage"
)

func (j suiteRun) runGo(ctx context.Context) (r suiteResults, err error) {
	moduleDir, goMod := findInAncestors(j.env, j.dir, "go.mod")
	if goMod == "" {
		return r, errors.New("there is no go.mod: run `go mod init`")
	}
	goModContent, err := j.env.Read(goMod)
	if err != nil {
		return r, err
	}
	module := modfile.ModulePath([]byte(goModContent))
	toProjectPath := func(importPath string) string {
		return path.Join(moduleDir, strings.TrimPrefix(importPath, module))
	}

	events, err := os.Create(j.getReportPath("events.json"))
	if err != nil {
		return r, err
	}
	defer events.Close()
	command := j.buildCommand("go", "test", "-json", "-coverprofile="+j.getReportPath("profile"))
	if j.onlyTests != nil {
		command.Args = append(command.Args, "-run=^("+strings.Join(j.onlyTests, "|")+")$")
	}
	if j.isScratch {
		command.Args = append(command.Args, ".")
	} else {
		// Without -coverpkg, a package's tests would cover only that package.
		command.Args = append(command.Args, "-coverpkg=./...", "./...")
	}
	command.Stdout = events
	result, err := j.runCommand(ctx, command)
	if err != nil {
		return r, err
	}
	if _, err := events.Seek(0, 0); err != nil {
		return r, err
	}
	r.cases = readGoEvents(json.NewDecoder(bufio.NewReader(events)), toProjectPath)
	report, err := coverage.ReadFile(j.getReportPath("profile"))
	if (err != nil || result.ExitCode != 0) && len(r.getFailures()) == 0 {
		return r, j.newMissingReportError(result)
	}
	r.coverage = coverage.Profile{}
	for importPath, blocks := range report.Profile {
		r.coverage.AddFile(toProjectPath(importPath), blocks)
	}
	return r, nil
}

// readGoEvents returns a testCase for each top-level test, and for each failed package with no failed test.
func readGoEvents(events *json.Decoder, toProjectPath func(importPath string) string) (cases []testCase) {
	// This exceeds Linux's limit on a variable's size, because a truncated value would not be redacted.
	const maxOutputBytes = 132 << 10
	output := map[[2]string][]byte{}
	for {
		var event struct{ Action, Package, ImportPath, FailedBuild, Test, Output string }
		if events.Decode(&event) != nil {
			return cases
		}
		test, _, isSubtest := strings.Cut(event.Test, "/")
		key := [2]string{cmp.Or(event.Package, event.ImportPath), test}
		if len(output[key]) < maxOutputBytes && !strings.HasPrefix(event.Output, "=== ") {
			output[key] = append(output[key], event.Output...)
		}
		if isSubtest || !slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
			continue
		}
		c := testCase{file: toProjectPath(event.Package)}
		c.passed, c.failed = event.Action == "pass", event.Action == "fail"
		if c.failed {
			c.output = string(output[[2]string{event.FailedBuild, ""}]) + string(output[key])
		}
		delete(output, key)
		isFailureInPackage := func(other testCase) bool { return other.failed && other.file == c.file }
		if test != "" {
			c.names = []string{test}
		} else if !c.failed || slices.ContainsFunc(cases, isFailureInPackage) {
			continue
		}
		cases = append(cases, c)
	}
}
