package testgen

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/workspace"
)

// runConfigured runs checks.test.command in the project root, and reads the reports that it writes.
func (j suiteRun) runConfigured(ctx context.Context) (r suiteResults, err error) {
	test := j.env.Checks.Test
	root := workspace.Workspace{Project: cmp.Or(j.env.Checks.Root, j.env.Project), Environ: j.env.Environ}
	reports, junitFiles := watchOutputFiles(root.Project, test.Report), watchOutputFiles(root.Project, test.JUnit)
	defer reports.restoreStaleFiles()
	defer junitFiles.restoreStaleFiles()

	command := generate.Command{Args: slices.Clone(test.Command), Dir: root.Project, Environ: j.env.Environ,
		Timeout: j.timeout}
	if program := command.Args[0]; !filepath.IsAbs(program) && program != filepath.Base(program) {
		command.Args[0] = filepath.Join(root.Project, program)
	}
	result, err := j.runCommand(ctx, command)
	if err != nil {
		return r, fmt.Errorf("run checks.test.command: %w", err)
	}
	var junitErr error
	if test.JUnit != "" {
		r.cases, junitErr = j.readConfiguredCases(junitFiles)
	}
	switch {
	case len(r.getFailures()) > 0:
		return r, nil
	case result.ExitCode != 0:
		return r, &commandFailedError{test.Command[0], result}
	case junitErr != nil:
		return r, fmt.Errorf("checks.test.junit: %w", junitErr)
	}
	if err := j.readConfiguredCoverage(ctx, root, reports, &r); err != nil {
		return r, fmt.Errorf("checks.test.report: %w", err)
	}
	return r, nil
}

// commandFailedError means that a test command or script ran and failed, and no report names a failed test.
type commandFailedError struct {
	program string
	result  generate.CommandResult
}

func (e *commandFailedError) Error() string {
	return fmt.Sprintf("%s exited with code %d: %s", e.program, e.result.ExitCode, summarizeFailure(e.result.Output))
}

func (j suiteRun) readConfiguredCases(junitFiles outputFiles) (cases []testCase, err error) {
	names, _, err := junitFiles.listWrittenFiles()
	for _, name := range names {
		fileCases, err := j.readJUnitCases(filepath.Join(junitFiles.directory, name))
		if err != nil {
			return cases, fmt.Errorf("%s: %w", name, err)
		}
		cases = append(cases, fileCases...)
	}
	return cases, err
}

func (j suiteRun) readConfiguredCoverage(ctx context.Context, root workspace.Workspace, reports outputFiles,
	r *suiteResults) error {
	names, staleNames, err := reports.listWrittenFiles()
	if err != nil {
		return err
	}
	// Some tools write each run's report to a new directory.
	if len(staleNames) > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("reports that the command did not write were ignored: %d, "+
			"such as %s", len(staleNames), staleNames[0]))
	}
	files, err := root.ListFiles(ctx, "")
	if err != nil {
		return err
	}
	resolver, unresolvedNames := coverage.NewResolver(root, files), map[string]bool{}
	r.coverage = coverage.Profile{}
	resolvedCount := 0
	for _, name := range names {
		report, err := coverage.ReadFile(filepath.Join(root.Project, name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		resolved, unresolved := resolver.ResolvePaths(report, path.Dir(name))
		resolvedCount += len(resolved)
		// An unresolved entry, such as a generated Java class, counts as it does in the tool's own total.
		for file, blocks := range unresolved {
			unresolvedNames[file] = true
			resolved.AddFile(file, blocks)
		}
		for file, blocks := range resolved {
			file = j.env.Rel(filepath.Join(root.Project, file))
			// Other vendor directories stay: one that the tool measures is the project's own, such as a Java package.
			isDependency := syntax.IsInDirectory(file, "node_modules", "site-packages")
			if filepath.IsLocal(file) && isWithin(j.dir, file) && !syntax.IsTest(file) && !isDependency {
				r.coverage.AddFile(file, blocks)
			}
		}
	}
	if len(unresolvedNames) > 0 {
		example := slices.Min(slices.Collect(maps.Keys(unresolvedNames)))
		if resolvedCount == 0 {
			return fmt.Errorf("no path in %s matches a file of the project, for example %s", names[0], example)
		}
		r.warnings = append(r.warnings, fmt.Sprintf("paths in the report that match no file of the project: %d, "+
			"such as %s", len(unresolvedNames), example))
	}
	j.addUnreportedModules(r)
	if !j.hasCoverageSettings(coverageExclusionPattern()) {
		j.addUnloadedScripts(r.coverage, listScriptDirectories(r.coverage))
	}
	return nil
}

// listScriptDirectories returns the top-level directories that have a JavaScript or TypeScript file in profile.
func listScriptDirectories(profile coverage.Profile) []string {
	directories := map[string]bool{}
	for file := range profile {
		if syntax.DetectLanguage(file).IsScript() {
			directories[getTopLevelDirectory(file)] = true
		}
	}
	return slices.Collect(maps.Keys(directories))
}

// outputFiles detects which of the files that match a pattern a command writes.
type outputFiles struct {
	directory, pattern string
	// originalTimes and backdatedTimes hold the modification times of the files that existed before the command.
	originalTimes, backdatedTimes map[string]time.Time
}

// watchOutputFiles backdates the existing files, so that make rebuilds them and any write changes their modification
// time. Deleting them could destroy a file that the pattern matches by mistake.
func watchOutputFiles(directory, pattern string) outputFiles {
	files := outputFiles{directory: directory, pattern: pattern}
	files.originalTimes = files.readModificationTimes()
	for name := range files.originalTimes {
		// If this fails, the original time is compared.
		_ = os.Chtimes(filepath.Join(directory, name), time.Time{}, time.Date(1985, 1, 1, 0, 0, 0, 0, time.UTC))
	}
	files.backdatedTimes = files.readModificationTimes()
	return files
}

func (f outputFiles) readModificationTimes() map[string]time.Time {
	times := map[string]time.Time{}
	if f.pattern == "" {
		return times
	}
	// The config has validated the pattern.
	names, _ := doublestar.Glob(os.DirFS(f.directory), path.Clean(filepath.ToSlash(f.pattern)),
		doublestar.WithNoFollow())
	for _, name := range names {
		// Some packages are published with their own coverage reports.
		isDependency := syntax.IsVendored(name) && !syntax.IsVendored(f.pattern)
		info, err := os.Stat(filepath.Join(f.directory, name))
		if err == nil && info.Mode().IsRegular() && !isDependency {
			times[name] = info.ModTime()
		}
	}
	return times
}

// listWrittenFiles returns the sorted files that the command wrote and that it left. It fails if it wrote none.
func (f outputFiles) listWrittenFiles() (written, stale []string, err error) {
	times := f.readModificationTimes()
	for _, name := range slices.Sorted(maps.Keys(times)) {
		if previous, existed := f.backdatedTimes[name]; existed && previous.Equal(times[name]) {
			stale = append(stale, name)
		} else {
			written = append(written, name)
		}
	}
	switch {
	case len(times) == 0:
		err = fmt.Errorf("the command wrote no file that matches %s", f.pattern)
	case len(written) == 0:
		err = fmt.Errorf("%s is stale: the command did not write it, or any other file that matches %s", stale[0],
			f.pattern)
	}
	return written, stale, err
}

func (f outputFiles) restoreStaleFiles() {
	_, stale, _ := f.listWrittenFiles() // The error only describes the lists.
	for _, name := range stale {
		_ = os.Chtimes(filepath.Join(f.directory, name), time.Time{}, f.originalTimes[name]) // As in watchOutputFiles.
	}
}
