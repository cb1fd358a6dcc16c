package refactor

import (
	"context"
	"errors"
	"fmt"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const extractPrompt = `Here is %s, with line numbers:
%s

Lines %d to %d are to become a new top-level function named %s, with no change in behaviour. A program moves the lines themselves; you supply what goes around them.

- signature: the function's first line, without a final brace or colon, like "%s". Every local variable that the lines use from outside must be a parameter.
- ending: statements to add after the moved lines, usually a return of the values that later code needs; or "".
- call: the statements that take the place of the moved lines.
- changedLines: only the moved lines that cannot stay as they are, such as an early return, each with its number and its new text. Keep every string in them.

Text like [secret:...] stands for a hidden value. Never write it.`

const extractSchema = `{"type":"object","additionalProperties":false,"required":["signature","ending","call","changedLines"],"properties":{
	"signature":{"type":"string"},"ending":{"type":"string"},"call":{"type":"string"},
	"changedLines":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["line","text"],"properties":{"line":{"type":"integer"},"text":{"type":"string"}}}}}}`

// extractionPlan is the code that surrounds the extracted lines. Those lines are copied from the file, not from
// a reply, so a model cannot alter or drop masked text.
type extractionPlan struct {
	Signature, Ending, Call string
	ChangedLines            []struct {
		Line int
		Text string
	}
}

// Extraction is the result of extract_function.
type Extraction struct {
	File string `json:"file"`
	// Function is the new function's source.
	Function string `json:"function"`
	generate.Patch
	generate.Report
}

var identifierPattern = text.NewLazyRegexp(`^[\p{L}_$][\p{L}\p{N}_$]*$`)

func extractFunction(ctx context.Context, env toolkit.Env, args spec.ExtractFunctionArguments) (*Extraction, error) {
	file, err := loadSource(env, args.SourceArguments)
	if err = errors.Join(err, env.ValidateNewPath(args.OutputPath)); err != nil {
		return nil, err
	}
	s, err := selectStatements(file, args)
	if err = errors.Join(err, file.CheckPatchable()); err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalidArguments, err)
	}
	result := &Extraction{File: file.Path}
	check, checkName := s.checkVariables, "local variables are passed in and handed back"
	var checker typeChecker
	if s.adapter.loadChecker != nil {
		if checker, err = s.adapter.loadChecker(ctx, env, file, args.FilePath != ""); err != nil {
			return nil, err
		}
		check, checkName = checker.checkRewrite, "type-checks"
		if typeError := checker.describeOriginalError(); typeError != "" {
			checkName = "adds no type error"
			result.AddWarning("the code did not type-check before the change, so the check is partial: %s", typeError)
		}
	}
	applyAndCheck := func(p *extractionPlan) error {
		after, err := s.applyPlan(p, result)
		if err != nil {
			return err
		}
		return check(after)
	}
	staticErr := errors.New("extraction without a model is supported only for Go")
	if checker != nil {
		var p *extractionPlan
		p, staticErr = checker.planExtraction(s)
		if staticErr == nil {
			staticErr = applyAndCheck(p)
		}
	}
	if staticErr != nil {
		if err := errors.Join(generate.RequireModel(env.Model), generate.CheckSize(file.Path, file.Text)); err != nil {
			return nil, fmt.Errorf("%w; %w", staticErr, err)
		}
		if _, err := generate.CallModel(ctx, env.Model, &result.Report, s.buildModelRequest(),
			applyAndCheck); err != nil {
			return nil, err
		}
	}
	result.AddPassedChecks("parses", "the new function is called", "every string is kept", checkName)
	return result, result.WriteDiff(env, args.OutputPath, &result.Report)
}

func (s *selection) buildModelRequest() generate.ModelRequest {
	example := fmt.Sprintf(s.adapter.signatureFormat, s.name)
	listing := generate.FormatNumberedLines(s.file.Lines, 1, len(s.file.Lines))
	return generate.ModelRequest{
		Prompt: fmt.Sprintf(extractPrompt, s.file.Path, listing, s.StartLine, s.EndLine, s.name, example),
		Schema: extractSchema,
	}
}
