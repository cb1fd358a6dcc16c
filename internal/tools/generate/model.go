// Package generate holds the code that the generator tools share: model calls with reply validation
// and retries, patch generation, and toolchain execution.
package generate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// MaxAttempts is the initial request plus two retries.
const MaxAttempts = 3

// MaxInputBytes is the maximum size of the user's text in one request.
const MaxInputBytes = 200_000

// Report holds the verification status of a tool result.
type Report struct {
	// Checks names each check that ran and passed.
	Checks   []string `json:"checks"`
	Warnings []string `json:"warnings,omitempty"`
	// Attempts is the number of model replies. It is 0 if no model was called.
	Attempts int `json:"attempts,omitempty"`
}

// AddPassedChecks appends checks to r.Checks.
func (r *Report) AddPassedChecks(checks ...string) { r.Checks = append(r.Checks, checks...) }

// AddWarning appends a formatted warning to r.Warnings.
func (r *Report) AddWarning(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// ModelRequest is a prompt and the JSON schema of its reply.
type ModelRequest struct {
	Prompt, Schema string
}

type abortError struct{ error }

// Abort marks a validation error as not caused by the reply, so that CallModel does not retry.
func Abort(err error) error { return abortError{err} }

// RequireModel returns an error with configuration instructions if model is nil.
func RequireModel(model toolkit.Model) error {
	if model == nil {
		return fmt.Errorf("this tool requires a model. %s", llm.GetSetupInstructions(""))
	}
	return nil
}

// CheckSize returns an error if content exceeds MaxInputBytes.
func CheckSize(subject, content string) error {
	if len(content) > MaxInputBytes {
		return fmt.Errorf("%s is %d bytes, which exceeds the model input limit of %d bytes: split it",
			subject, len(content), MaxInputBytes)
	}
	return nil
}

// CallModel returns the first reply that check accepts, and counts the replies in report.Attempts. Each
// retry includes the rejected reply and its validation error in the prompt.
func CallModel[Reply any](ctx context.Context, model toolkit.Model, report *Report, request ModelRequest,
	check func(*Reply) error) (*Reply, error) {
	if err := RequireModel(model); err != nil {
		return nil, err
	}
	prompt := request.Prompt
	for attempt := 1; ; attempt++ {
		replyText, err := model.Complete(ctx, prompt, request.Schema)
		if err != nil {
			return nil, fmt.Errorf("call model: %w", err)
		}
		report.Attempts++
		reply := new(Reply)
		if err = json.Unmarshal([]byte(replyText), reply); err != nil {
			err = fmt.Errorf("the reply does not match the JSON schema: %w", err)
		} else if err = check(reply); err == nil {
			return reply, nil
		}
		var aborted abortError
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.As(err, &aborted):
			return nil, aborted.error
		case attempt == MaxAttempts:
			return nil, fmt.Errorf("the model's reply failed validation %d times; last error: %w", attempt, err)
		}
		prompt = fmt.Sprintf("%s\n\nYour last reply:\n%s\n\nA program checked it and refused it:\n%s\n\n"+
			"Send the whole reply again, corrected.",
			request.Prompt, text.FormatCodeBlock("json", replyText), text.FormatCodeBlock("", err.Error()))
	}
}

// FormatNumberedLines returns a code block of the lines from first to last, each prefixed with its line number.
func FormatNumberedLines(lines []string, first, last int) string {
	var out strings.Builder
	for number := first; number <= last; number++ {
		fmt.Fprintf(&out, "%d| %s\n", number, lines[number-1])
	}
	return text.FormatCodeBlock("", out.String())
}
