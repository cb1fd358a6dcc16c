package testgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const (
	defaultRunTimeout = 2 * time.Minute
	maxBatchFiles     = 50
)

// Tests is the result of generate_tests.
type Tests struct {
	SourceFile string `json:"sourceFile"`
	// TestFile is the destination path for Code. It never names an existing file.
	TestFile  string   `json:"testFile"`
	Framework string   `json:"framework"`
	Code      string   `json:"code"`
	Tests     []string `json:"tests"`
	// Dropped lists the tests that failed. Each indicates an incorrect test or a bug in the source.
	Dropped []TestFailure `json:"dropped,omitempty"`
	// Coverage is null unless the tests were run and coverage was measured.
	Coverage *CoverageGain `json:"coverage"`
	Written  string        `json:"written,omitempty"`
	generate.Report
}

// loadTargets validates the options and opens the source files before any model call.
func loadTargets(
	env toolkit.Env, o spec.TestOptions, files ...string,
) (targets []*target, timeout time.Duration, err error) {
	if timeout, err = resolveTimeout(o.TimeoutSeconds, defaultRunTimeout); err != nil {
		return nil, 0, err
	}
	if o.Run && !env.Trusted {
		return nil, 0, errors.New(untrustedMessage)
	}
	env.Staged = nil
	for _, file := range files {
		t, err := openTarget(env, file, o.Config.Framework)
		if err != nil {
			return nil, 0, err
		}
		if !slices.ContainsFunc(targets, func(other *target) bool { return other.Path == t.Path }) {
			targets = append(targets, t)
		}
	}
	return targets, timeout, generate.RequireModel(env.Model)
}

func generateTests(ctx context.Context, env toolkit.Env, args spec.GenerateTestsArguments) (*Tests, error) {
	targets, timeout, err := loadTargets(env, args.TestOptions, args.SourceFile)
	if err != nil {
		return nil, err
	}
	return targets[0].generateTestFile(ctx, args.TestOptions, timeout)
}

func (t *target) generateTestFile(ctx context.Context, o spec.TestOptions,
	timeout time.Duration) (result *Tests, err error) {
	t.selectTestFilePath()
	if err := t.adapter.compileSource(ctx, t); err != nil {
		return nil, fmt.Errorf("compile the existing package of %s: %w", t.Path, err)
	}
	var project *scratchProject
	if o.Run {
		if project, err = newScratchProject(ctx, t, timeout); err != nil {
			return nil, err
		}
		defer project.close()
	}
	result = &Tests{SourceFile: t.Path, TestFile: t.testFile, Framework: t.runner}
	var compiled string
	d, err := generate.CallModel(ctx, t.env.Model, &result.Report, t.buildModelRequest(), func(d *draft) (err error) {
		if err := t.validateDraft(d); err != nil {
			return err
		}
		result.Tests = d.getTestNames()
		if compiled, err = t.adapter.compileTests(ctx, t, d.render(t.Language, result.Tests)); err == nil && o.Run {
			result.Tests, result.Dropped, err = project.filterPassingTests(ctx, d)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Code = d.render(t.Language, result.Tests)
	result.AddPassedChecks("parses", "every test asserts something", compiled)
	if o.Run {
		result.AddPassedChecks("every kept test passes in a scratch copy")
		if result.Coverage, err = project.measureGain(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			result.AddWarning("the gain in coverage was not measured: %v", err)
		}
	} else {
		result.AddWarning("the tests were not run; set run to true, in a trusted project, to keep only those that pass")
	}
	if len(result.Dropped) > 0 {
		result.AddWarning("%d of %d tests failed and were omitted; see dropped, since a failure may indicate a bug",
			len(result.Dropped), len(d.Tests))
	}
	if !o.Write {
		return result, nil
	}
	result.Written, err = t.env.WriteNewFile(t.testFile, result.Code)
	return result, err
}

// Batch is the result of batch_generate. A failure for one file does not affect the other files.
type Batch struct {
	// Success is true when no file failed.
	Success bool          `json:"success"`
	Results []*Tests      `json:"results"`
	Failed  []TestFailure `json:"failed"`
	// Checks lists the checks that every result passed.
	generate.Report
}

func generateBatch(ctx context.Context, env toolkit.Env, args spec.BatchGenerateArguments) (*Batch, error) {
	if count := len(args.SourceFiles); count == 0 || count > maxBatchFiles {
		return nil, fmt.Errorf("%w: sourceFiles has %d entries; expected 1 to %d", toolkit.ErrInvalidArguments, count,
			maxBatchFiles)
	}
	targets, timeout, err := loadTargets(env, args.TestOptions, args.SourceFiles...)
	if err != nil {
		return nil, err
	}
	batch := &Batch{Failed: []TestFailure{}}
	var failures []error
	// Run sequentially, so that with write each file is compiled together with the previously written tests.
	for _, t := range targets {
		result, err := t.generateTestFile(ctx, args.TestOptions, timeout)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			batch.Failed, failures = append(batch.Failed, TestFailure{t.Path, err.Error()}),
				append(failures, fmt.Errorf("%s: %w", t.Path, err))
			batch.AddWarning("no tests were generated for %s", t.Path)
			continue
		}
		if batch.Results == nil {
			batch.Checks = slices.Clone(result.Checks)
		}
		batch.Checks = slices.DeleteFunc(batch.Checks, func(check string) bool {
			return !slices.Contains(result.Checks, check)
		})
		batch.Results, batch.Attempts = append(batch.Results, result), batch.Attempts+result.Attempts
	}
	batch.Success = failures == nil
	if batch.Results == nil {
		return nil, errors.Join(failures...)
	}
	return batch, nil
}
