package run

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
)

// Limits on a request.
const (
	// MaxInputBytes bounds the question, context, options and attachments together.
	MaxInputBytes = 1 << 20
	MaxFiles      = 200
	// DefaultMaxCost is the cap, in US dollars, on a run that sets none.
	DefaultMaxCost = 5.0
	maxIDBytes     = 200
)

// Request is the input of a workflow.
type Request interface {
	Kind() Kind
	// Title is the run's display name in lists and in the Temporal UI.
	Title() string
	// Normalize fills in defaults and validates. It is deterministic and
	// idempotent: the starter calls it, and so does the workflow.
	Normalize() error
	Base() *Common
}

// Common is the part that all requests share.
type Common struct {
	// ID is the run id; the same id never starts a second run. If it is empty, one is generated.
	ID string `json:"-"`
	// Provider and Model apply to every participant.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Models assigns models to the participants in round-robin order, after Model. An entry is MODEL or PROVIDER/MODEL.
	Models []string `json:"models,omitempty"`
	// Effort sets the reasoning effort of every call. Empty uses the config, then each stage's default.
	Effort Effort `json:"effort,omitempty"`
	// MaxCost is a hard cap in US dollars.
	MaxCost *float64 `json:"maxCost,omitempty"`
	// LocalOnly sends nothing to a model that is not on this machine.
	LocalOnly bool `json:"localOnly,omitempty"`
	// ProjectPath is the base directory of relative paths.
	ProjectPath string `json:"projectPath,omitempty"`

	// SettingsID names the caller's providers and config in the engine. The starter sets it.
	SettingsID string `json:"settingsId,omitempty"`
	// Resumes is the Temporal run id of the execution that a retry continues.
	Resumes string `json:"resumes,omitempty"`
	// Allowance is a child run's share of its parent's cap.
	Allowance *float64 `json:"allowance,omitempty"`
	// Warnings are those found before the workflow began.
	Warnings []string `json:"warnings,omitempty"`
}

// Base implements Request.
func (c *Common) Base() *Common { return c }

// Validate checks the shared fields, and normalizes the spelling of Effort.
func (c *Common) Validate() (err error) {
	if c.Effort != "" {
		if c.Effort, err = ParseChoice("effort", string(c.Effort), Efforts()); err != nil {
			return err
		}
	}
	if len(c.Models) > MaxSeats {
		return Invalid("models has %d entries, and the limit is %d", len(c.Models), MaxSeats)
	}
	if c.MaxCost != nil && (*c.MaxCost < 0 || math.IsNaN(*c.MaxCost) || math.IsInf(*c.MaxCost, 0)) {
		return Invalid("the maximum cost must be zero or more US dollars, not %v", *c.MaxCost)
	}
	isInvalidRune := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:@+", r)
	}
	if len(c.ID) > maxIDBytes || strings.ContainsFunc(c.ID, isInvalidRune) || strings.IndexAny(c.ID, "-.") == 0 {
		return Invalid("invalid run id: expected at most %d ASCII letters, digits and -_.:@+, "+
			"not starting with a hyphen or a dot", maxIDBytes)
	}
	return nil
}

// InputError reports an invalid request. Nothing was started.
type InputError struct {
	Message string
	cause   error
}

// ErrUnknownRun is wrapped by the InputError for an unknown run id.
var ErrUnknownRun = errors.New("unknown run")

// UnknownRun returns an InputError that wraps ErrUnknownRun.
func UnknownRun(id string) error {
	return &InputError{fmt.Sprintf("there is no run %q; `conclave runs` lists them", id), ErrUnknownRun}
}

func (e *InputError) Unwrap() error { return e.cause }

func (e *InputError) Error() string { return e.Message }

// Invalid returns an InputError with a formatted message.
func Invalid(format string, args ...any) error {
	return &InputError{Message: fmt.Sprintf(format, args...)}
}

// IsInvalid reports whether err is, or wraps, an InputError.
func IsInvalid(err error) bool {
	var input *InputError
	return errors.As(err, &input)
}
