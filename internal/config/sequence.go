package config

import (
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/strictjson"
	"github.com/conclave/conclave/run"
)

// ParseSequence reads a sequence file, in JSON or YAML: a Sequence, or just its steps.
func ParseSequence(path, source string) (sequence Sequence, err error) {
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(source), &document) // The decoders below report syntax errors.
	var target any = &sequence
	steps := newYAMLPath("steps")
	if strings.HasPrefix(strings.TrimSpace(source), "[") ||
		len(document.Content) > 0 && document.Content[0].Kind == yaml.SequenceNode {
		target, steps = &sequence.Steps, newYAMLPath()
	}
	// Not all JSON is YAML: escaped surrogate pairs are not.
	if json.Valid([]byte(source)) {
		err = decodeJSONSequence(path, source, target)
	} else {
		err = decodeYAML(path, source, target)
	}
	if err != nil {
		return sequence, err
	}
	if step, err := run.NormalizeSteps(sequence.Steps); err != nil {
		return sequence, run.Invalid("%s:%d: %v", path,
			(&validationError{path: append(steps, step)}).findLine(source), err)
	}
	return sequence, nil
}

func decodeJSONSequence(path, source string, target any) error {
	err := strictjson.Decode([]byte(source), target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return run.Invalid("%s: %s cannot be a JSON %s", path, mismatch.Field, mismatch.Value)
	} else if ok {
		return run.Invalid("%s: a JSON %s is neither a sequence nor a step", path, mismatch.Value)
	} else if err != nil {
		return run.Invalid("%s: %s", path, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
