package strategy

import (
	"fmt"
	"math"
	"strconv"

	"github.com/conclave/conclave/run"
)

// Option is a control that belongs to a strategy. Strategies that share a Name share its Flag and Field.
type Option struct {
	// Name is the key in a request's JSON, the MCP argument and the form's field.
	Name string
	// Flag and Usage are for the CLI. Usage has the value's placeholder in backticks, and says "repeatable" for a list.
	Flag, Usage string
	// Description is for MCP.
	Description string
	// Label and Hint are for the form, which omits an option that has no Label.
	Label, Hint string
	// Choices lists the valid values of a string.
	Choices []string
	// Field returns a pointer to the option's field in request.
	Field func(request *run.Deliberation) any
}

// Type is the type of an option's value.
type Type string

// Types. The scalar ones have their names in JSON Schema.
const (
	Boolean      Type = "boolean"
	Integer      Type = "integer"
	Number       Type = "number"
	String       Type = "string"
	StringList   Type = "list"
	CriteriaList Type = "criteria"
)

// GetType derives the option's type from its field.
func (o Option) GetType() Type {
	switch field := o.Field(&run.Deliberation{}).(type) {
	case *bool:
		return Boolean
	case *int, **int:
		return Integer
	case **float64:
		return Number
	case *string:
		return String
	case *[]string:
		return StringList
	case *[]run.Criterion:
		return CriteriaList
	default:
		panic(fmt.Sprintf("option %s has the unsupported field type %T", o.Name, field))
	}
}

// Set parses values into the option's field of request. A scalar takes the last value. No values change nothing.
func (o Option) Set(request *run.Deliberation, values []string) (err error) {
	if len(values) == 0 {
		return nil
	}
	value := values[len(values)-1]
	switch field := o.Field(request).(type) {
	case *bool:
		*field, err = strconv.ParseBool(value)
	case *int:
		*field, err = strconv.Atoi(value)
	case **int:
		*field = new(int)
		**field, err = strconv.Atoi(value)
	case **float64:
		*field = new(float64)
		**field, err = strconv.ParseFloat(value, 64)
		if math.IsNaN(**field) || math.IsInf(**field, 0) {
			err = strconv.ErrRange
		}
	case *string:
		*field = value
	case *[]string:
		*field = values
	case *[]run.Criterion:
		var inputs []run.CriterionInput
		for _, value := range values {
			inputs = append(inputs, run.CriterionInput{Name: value})
		}
		*field, err = run.ParseCriteria(inputs)
		return err
	}
	if err != nil {
		expected := map[Type]string{Boolean: "true or false", Integer: "an integer", Number: "a number"}[o.GetType()]
		return run.Invalid("invalid value %q for --%s: expected %s", value, o.Flag, expected)
	}
	return nil
}

// SharedOption is one option name, with each strategy's version of it.
type SharedOption struct {
	Option
	Uses []OptionUse
}

// OptionUse is one strategy's version of an option.
type OptionUse struct {
	Kind run.Kind
	Option
}

// ListOptions returns the options of all strategies, one for each name.
func ListOptions() (options []SharedOption) {
	indexByName := map[string]int{}
	for _, descriptor := range List() {
		for _, option := range descriptor.Options {
			index, isListed := indexByName[option.Name]
			if !isListed {
				index, indexByName[option.Name] = len(options), len(options)
				options = append(options, SharedOption{Option: option})
			}
			options[index].Uses = append(options[index].Uses, OptionUse{descriptor.Kind, option})
		}
	}
	return options
}

// newChoicesOption returns the option that lists the alternatives to choose from.
func newChoicesOption(usage string) Option {
	return Option{
		Name: "options", Flag: "option", Usage: usage + " (repeatable; at least two)", Description: "at least two",
		Label: "Options", Hint: "one a line, at least two",
		Field: func(request *run.Deliberation) any { return &request.Options },
	}
}

// newFailOnOption returns the option that rejects a run for a subject, such as "risk", of a given severity.
func newFailOnOption(subject string) Option {
	var severities []string
	for _, severity := range run.Severities() {
		severities = append(severities, string(severity))
	}
	return Option{
		Name: "failOn", Flag: "fail-on", Choices: severities,
		Usage:       "exit 1 on a " + subject + " of this `SEVERITY` or worse: low, medium, high or critical",
		Description: "reject on a " + subject + " this severe",
		Label:       "Fail on", Hint: "optional: a " + subject + " of this severity or worse",
		Field: func(request *run.Deliberation) any { return (*string)(&request.FailOn) },
	}
}
