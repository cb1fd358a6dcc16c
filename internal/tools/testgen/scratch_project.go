package testgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

// scratchProject runs drafts in a temporary copy of the project.
type scratchProject struct {
	*target
	suiteRun suiteRun
	baseline suiteResults
}

// credentialPattern matches environment variables that may hold credentials. Generated tests do not receive them.
var credentialPattern = text.NewLazyRegexp(
	`(?i)^[^=]*(?:KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH)|^[^=]*=\w+://[^/@]*:[^/@]*@`)

// newScratchProject copies the project and runs its existing tests. The caller must call close.
func newScratchProject(ctx context.Context, t *target, timeout time.Duration) (*scratchProject, error) {
	files, err := t.env.ListFiles(ctx, "")
	if err != nil {
		return nil, err
	}
	if i, listed := slices.BinarySearch(files, t.Path); !listed {
		files = slices.Insert(files, i, t.Path)
	}
	project := &scratchProject{target: t}
	project.suiteRun = suiteRun{suite: t.suite, env: t.env, files: files, timeout: timeout, isScratch: true}
	project.suiteRun.env.Environ = slices.DeleteFunc(slices.Clone(t.env.Environ), credentialPattern().MatchString)
	if project.suiteRun.env.Project, err = os.MkdirTemp("", "conclave-trial-"); err != nil {
		return nil, err
	}
	if err = copyProject(ctx, t.env.Project, project.suiteRun.env.Project, files); err == nil {
		project.baseline, err = project.suiteRun.run(ctx)
	}
	if err != nil {
		project.close()
		return nil, fmt.Errorf("run the existing tests in a scratch copy: %w", err)
	}
	return project, nil
}

func (project *scratchProject) close() { _ = os.RemoveAll(project.suiteRun.env.Project) }

// copyProject copies files. It symlinks dependency directories, which are large, and omits .env files,
// which hold secrets.
func copyProject(ctx context.Context, from, to string, files []string) error {
	dependencyDirs := []string{"node_modules", ".venv", "venv"}
	seen := map[string]bool{}
	for _, file := range files {
		name := path.Base(file)
		isDependency := slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
			return slices.Contains(dependencyDirs, part)
		})
		if name == ".env" || strings.HasPrefix(name, ".env.") || isDependency {
			continue
		}
		if err := errors.Join(ctx.Err(), copyFile(filepath.Join(from, file), filepath.Join(to, file))); err != nil {
			return err
		}
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			for _, name := range dependencyDirs {
				if _, err := os.Stat(filepath.Join(from, dir, name)); err != nil {
					continue
				}
				if err := os.Symlink(filepath.Join(from, dir, name), filepath.Join(to, dir, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func copyFile(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
		return err
	}
	duplicate, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode()|0o600)
	if err != nil {
		return err
	}
	_, err = duplicate.ReadFrom(original)
	return errors.Join(err, duplicate.Close())
}

// filterPassingTests removes failing and skipped tests from d until the rest pass. It reruns after each removal,
// because a crash can prevent later tests from running.
func (project *scratchProject) filterPassingTests(ctx context.Context, d *draft) (
	passing []string, dropped []TestFailure, err error,
) {
	isolatedRun := project.suiteRun
	isolatedRun.onlyFile = project.testFile
	file := filepath.Join(isolatedRun.env.Project, project.testFile)
	for passing = d.getTestNames(); len(passing) > 0; {
		content := []byte(d.render(project.Language, passing))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			return nil, nil, generate.Abort(err)
		}
		isolatedRun.onlyTests = passing
		r, err := isolatedRun.run(ctx)
		if err != nil {
			return nil, nil, err
		}
		if len(r.cases) == 0 {
			return nil, nil, generate.Abort(fmt.Errorf(
				"%s ran no test in %s: check that its configuration includes that path",
				project.runner, project.testFile))
		}
		failures := r.getFailures()
		remaining := slices.DeleteFunc(slices.Clone(passing), func(name string) bool {
			hasName := func(c testCase) bool { return slices.Contains(c.names, name) }
			if i := slices.IndexFunc(failures, hasName); i >= 0 {
				dropped = append(dropped, TestFailure{name, cmp.Or(truncateOutput(failures[i].output), "failed")})
				return true
			}
			hasPassed := slices.ContainsFunc(r.cases, func(c testCase) bool { return c.passed && hasName(c) })
			skipped := len(failures) == 0 && !hasPassed
			if skipped {
				dropped = append(dropped, TestFailure{name, "skipped"})
			}
			return skipped
		})
		if len(remaining) == len(passing) {
			if len(failures) > 0 {
				return nil, nil, fmt.Errorf("the file fails as a whole: %s", truncateOutput(failures[0].output))
			}
			return passing, dropped, nil
		}
		passing = remaining
	}
	return nil, nil, fmt.Errorf("no test passed; %s: %s", dropped[0].Name, dropped[0].Reason)
}

// CoverageGain is the statement coverage of the source file, in percent.
type CoverageGain struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Gain   float64 `json:"gain"`
}

// measureGain runs the whole suite, with the tests that filterPassingTests kept, and returns the coverage change.
func (project *scratchProject) measureGain(ctx context.Context) (*CoverageGain, error) {
	after, err := project.suiteRun.run(ctx)
	if err != nil {
		return nil, err
	}
	if failures := after.getFailures(); len(failures) > 0 {
		return nil, fmt.Errorf("test %s fails in the full suite run", failures[0].getFullName())
	}
	blocks, measured := after.coverage[project.Path]
	if !measured {
		return nil, fmt.Errorf("%s reports no coverage for %s", project.runner, project.Path)
	}
	before := project.baseline.coverage[project.Path].CountStatements().GetPercent()
	percent := blocks.CountStatements().GetPercent()
	return &CoverageGain{before, percent, math.Round(100*(percent-before)) / 100}, nil
}
