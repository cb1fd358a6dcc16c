package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/strictjson"
)

// Limits on a SequenceStep.
const (
	DefaultStepTimeout = 10 * time.Minute
	MaxStepTimeout     = 24 * time.Hour
	maxStepRetries     = 10
	maxStepNameBytes   = 100

	// MaxItems bounds the forEach items of all of a run's steps.
	MaxItems = 1000
	// DefaultMaxParallel and MaxParallel bound the items of one step that run at the same time.
	DefaultMaxParallel = 8
	MaxParallel        = 32
)

// SequenceStep is one node of a sequence: a tool call, a program, a strategy, or a wait for approval.
type SequenceStep struct {
	Name string `json:"name" yaml:"name"`
	// MCP names a built-in or configured server, and Tool one of its tools.
	MCP  string `json:"mcp,omitempty" yaml:"mcp"`
	Tool string `json:"tool,omitempty" yaml:"tool"`
	// Run is a program to start. Its arguments may hold references.
	Run Command `json:"run,omitempty" yaml:"run"`
	// Strategy runs a deliberation, or "govern", with Params as its arguments.
	Strategy Kind `json:"strategy,omitempty" yaml:"strategy"`
	// Approval is a question for a human reviewer, who is shown Params with it.
	Approval string `json:"approval,omitempty" yaml:"approval"`
	// Params may hold references such as ${{ steps.review.data.score }}.
	Params    Params   `json:"params,omitempty" yaml:"params"`
	DependsOn []string `json:"dependsOn,omitempty" yaml:"dependsOn"`

	// If is a condition. The step is skipped if it is false.
	If Expression `json:"if,omitempty" yaml:"if"`
	// ForEach is a list. The action runs for each element, which its params know as ${{ item }}.
	ForEach Expression `json:"forEach,omitempty" yaml:"forEach"`
	// MaxParallel is the number of items that run at the same time. The default is DefaultMaxParallel.
	MaxParallel int `json:"maxParallel,omitempty" yaml:"maxParallel"`

	// Timeout bounds one attempt of a tool, or a program.
	Timeout Span `json:"timeout,omitempty" yaml:"timeout"`
	// Retries is the number of retries of a tool after an error or a timeout.
	Retries int `json:"retries,omitempty" yaml:"retries"`
	// Idempotent declares that the call is safe to repeat, overriding the tool's annotations.
	Idempotent bool `json:"idempotent,omitempty" yaml:"idempotent"`
	// Advisory keeps the step's findings, or its program's exit code, from blocking.
	Advisory bool `json:"advisory,omitempty" yaml:"advisory"`
}

// UnmarshalJSON rejects unknown fields: a misspelt dependsOn would run steps out of order.
func (s *SequenceStep) UnmarshalJSON(data []byte) error {
	type fields SequenceStep
	err := strictjson.Decode(data, (*fields)(s))
	if unknown, ok := errors.AsType[strictjson.UnknownFieldError](err); ok {
		return Invalid("a step has no field %s; valid fields: name, mcp, tool, run, strategy, approval, params, "+
			"dependsOn, if, forEach, maxParallel, timeout, retries, idempotent, advisory", unknown.QuotedName)
	}
	return err
}

// IsCommand reports whether the step starts a program.
func (s SequenceStep) IsCommand() bool { return s.Run != nil }

// GetMaxParallel returns MaxParallel, or its default.
func (s SequenceStep) GetMaxParallel() int { return cmp.Or(s.MaxParallel, DefaultMaxParallel) }

// GetMaxItems returns the limit on the step's forEach list. Child runs and reviews take more of the history than calls.
func (s SequenceStep) GetMaxItems() int {
	if s.Strategy != "" || s.Approval != "" {
		return MaxSteps
	}
	return MaxItems
}

// Action returns the step's action: "server/tool", "run", a strategy, or "approval".
func (s SequenceStep) Action() string {
	switch {
	case s.Approval != "":
		return "approval"
	case s.IsCommand():
		return "run"
	}
	return cmp.Or(string(s.Strategy), s.MCP+"/"+s.Tool)
}

// Template is the JSON whose references are filled in before the step runs: its
// params, the list in Run, or for an approval {"question", "params"}.
func (s SequenceStep) Template() json.RawMessage {
	if s.IsCommand() {
		arguments, _ := EncodeJSON(s.Run) // Strings always encode.
		return arguments
	}
	params := json.RawMessage(s.Params)
	if len(params) == 0 {
		params = json.RawMessage("{}")
	}
	if s.Approval == "" {
		return params
	}
	question, _ := json.Marshal(s.Approval) // A string always marshals.
	return fmt.Appendf(nil, `{"question":%s,"params":%s}`, question, params)
}

func (s *SequenceStep) normalize() error {
	actionCount := 0
	for _, isSet := range []bool{s.MCP+s.Tool != "", s.IsCommand(), s.Strategy != "", s.Approval != ""} {
		if isSet {
			actionCount++
		}
	}
	switch {
	case actionCount != 1 || (s.MCP == "") != (s.Tool == ""):
		return Invalid("expected exactly one of: mcp and tool, run, strategy, approval")
	case len(s.Params) > 0 && (!json.Valid(s.Params) || bytes.TrimSpace(s.Params)[0] != '{'):
		return Invalid("params must be an object")
	case s.Retries < 0 || s.Retries > maxStepRetries:
		return Invalid("retries must be from 0 to %d", maxStepRetries)
	case s.MCP == "" && (s.Retries > 0 || s.Idempotent):
		return Invalid("retries and idempotent apply only to a tool")
	case s.MCP == "" && !s.IsCommand() && (s.Timeout != "" || s.Advisory):
		return Invalid("timeout and advisory apply only to a tool, or to run")
	case s.Timeout.Duration() <= 0:
		return Invalid("the timeout must be a duration such as 30s or 5m, of at most 24h, not %q", s.Timeout)
	case s.MaxParallel != 0 && s.ForEach == "":
		return Invalid("maxParallel requires forEach")
	case s.MaxParallel < 0 || s.MaxParallel > MaxParallel:
		return Invalid("maxParallel must be from 1 to %d, not %d", MaxParallel, s.MaxParallel)
	case s.IsCommand() && len(s.Params) > 0:
		return Invalid("run takes no params; put the arguments in its list")
	case s.IsCommand():
		return s.Run.validate()
	case s.Strategy != "":
		return s.normalizeStrategy()
	}
	return nil
}

// Span is a duration such as "90s", or a number of seconds.
type Span string

// UnmarshalJSON accepts a number or a string.
func (s *Span) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = Span(data)
	}
	return nil
}

// Duration is DefaultStepTimeout for an empty span, and 0 for an invalid one.
func (s Span) Duration() time.Duration {
	if s == "" {
		return DefaultStepTimeout
	}
	if _, err := strconv.ParseFloat(string(s), 64); err == nil {
		s += "s"
	}
	if duration, err := time.ParseDuration(string(s)); err == nil && duration <= MaxStepTimeout {
		return duration
	}
	return 0
}

// Params is a JSON object, which may also be written in YAML.
type Params json.RawMessage

// MarshalJSON implements json.Marshaler.
func (p Params) MarshalJSON() ([]byte, error) { return json.RawMessage(p).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Params) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*p = bytes.Clone(data)
	}
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Params) UnmarshalYAML(node *yaml.Node) (err error) {
	if *p, err = convertYAMLToJSON(node); err != nil {
		return fmt.Errorf("line %d: params: %w", node.Line, err)
	}
	return nil
}

func convertYAMLToJSON(node *yaml.Node) ([]byte, error) {
	tagScalarsAsStrings(node)
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// tagScalarsAsStrings tags timestamps and mapping keys as strings, so that JSON encoding preserves their source text.
func tagScalarsAsStrings(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Tag != "!!merge"
		if isKey || child.Tag == "!!timestamp" {
			child.Tag = "!!str"
		}
		tagScalarsAsStrings(child)
	}
}
