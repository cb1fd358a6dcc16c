package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

const referenceStart, referenceEnd = "${{", "}}"

// Roots of a Reference.
const (
	RootSteps   = "steps"
	RootFiles   = "files"
	RootProject = "project"
	RootItem    = "item"
)

// Reference is the expression between ${{ and }} in a step's params.
type Reference struct {
	Root string
	// Step is set for RootSteps, whose Path starts inside that step's data.
	Step string
	Path []string
	// IsStatus selects the step's status instead of its data. Only an Expression can.
	IsStatus bool
	// Written is the reference's source text.
	Written string
}

func newReference(segments []string, source string) (reference Reference, isValid bool) {
	switch {
	case len(segments) >= 3 && segments[0] == RootSteps && segments[2] == "data":
		return Reference{Root: RootSteps, Step: segments[1], Path: segments[3:], Written: source}, true
	case len(segments) > 0 && (segments[0] == RootFiles || segments[0] == RootItem),
		len(segments) == 1 && segments[0] == RootProject:
		return Reference{Root: segments[0], Path: segments[1:], Written: source}, true
	}
	return Reference{}, false
}

func parseReference(source string) (Reference, error) {
	segments := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	if reference, isValid := newReference(segments, source); isValid {
		return reference, nil
	}
	return Reference{}, Invalid("invalid reference ${{ %s }}: expected steps.NAME.data, files or project, or item "+
		"with forEach; use $${{ for a literal ${{", text.TruncateLine(source, 80))
}

// ResolveReferences substitutes each reference in a JSON template. A string that consists of one reference is
// replaced by the typed value; otherwise the value is interpolated as text.
func ResolveReferences(template json.RawMessage, resolve func(Reference) (any, error)) (json.RawMessage, error) {
	if !bytes.Contains(template, []byte(referenceStart)) {
		return template, nil
	}
	value, err := DecodeExactly(template)
	if err == nil {
		value, err = fillValue(value, resolve)
	}
	if err != nil {
		return nil, err
	}
	return EncodeJSON(value)
}

func fillValue(value any, resolve func(Reference) (any, error)) (filled any, err error) {
	switch value := value.(type) {
	case string:
		return fillText(value, resolve)
	case []any:
		for i := range value {
			if value[i], err = fillValue(value[i], resolve); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		//workflowcheck:ignore The keys are sorted.
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if value[name], err = fillValue(value[name], resolve); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func fillText(template string, resolve func(Reference) (any, error)) (any, error) {
	var filled strings.Builder
	for first := true; ; first = false {
		before, rest, found := strings.Cut(template, referenceStart)
		if !found {
			return filled.String() + template, nil
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			filled.WriteString(literal + referenceStart)
			template = rest
			continue
		}
		source, after, closed := strings.Cut(rest, referenceEnd)
		if !closed {
			return nil, Invalid("unterminated reference: expected }} after ${{; use $${{ for a literal ${{")
		}
		reference, err := parseReference(strings.TrimSpace(source))
		if err != nil {
			return nil, err
		}
		value, err := resolve(reference)
		if err != nil || first && before == "" && after == "" {
			return value, err
		}
		formatted, isText := value.(string)
		if !isText {
			encoded, err := EncodeJSON(value)
			if err != nil {
				return nil, err
			}
			formatted = string(encoded)
		}
		filled.WriteString(before + formatted)
		template = after
	}
}

// GetValueAtPath follows a path of member names and list indexes into decoded JSON.
func GetValueAtPath(value any, path []string) (any, error) {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			var found bool
			if value, found = parent[step]; !found {
				return nil, Invalid("unknown field %q; choose from: %s",
					step, text.TruncateLine(strings.Join(slices.Sorted(maps.Keys(parent)), ", "), 500))
			}
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil, Invalid("invalid index %q: the list has %d items, indexed from 0", step, len(parent))
			}
			value = parent[index]
		default:
			return nil, Invalid("cannot select %q: the value is neither an object nor a list", step)
		}
	}
	return value, nil
}

// ListReferences returns the references in the step's Template, If and ForEach.
func (s SequenceStep) ListReferences() (references []Reference, err error) {
	_, err = ResolveReferences(s.Template(), func(reference Reference) (any, error) {
		references = append(references, reference)
		return "", nil
	})
	for i, expression := range []Expression{s.If, s.ForEach} {
		if expression != "" {
			_, parsed, parseErr := expression.Parse()
			if parseErr != nil {
				return nil, fmt.Errorf("%s: %w", []string{"if", "forEach"}[i], parseErr)
			}
			references = append(references, parsed...)
		}
	}
	return references, err
}

// Sources lists the steps that the step refers to.
func (s SequenceStep) Sources() ([]string, error) {
	references, err := s.ListReferences()
	var names []string
	for _, reference := range references {
		if reference.Root == RootSteps {
			names = append(names, reference.Step)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ListParamSources lists the steps that the Template of a valid step refers to.
func (s SequenceStep) ListParamSources() []string {
	s.If, s.ForEach = "", ""
	names, _ := s.Sources()
	return names
}

// DecodeExactly reads JSON without rounding its numbers.
func DecodeExactly(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// EncodeJSON writes JSON without escaping HTML.
func EncodeJSON(value any) (json.RawMessage, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}

// UnescapeJSON reverses the escaping of <, > and & in Temporal's JSON encoding, which makes code hard to read.
func UnescapeJSON(data json.RawMessage) json.RawMessage {
	if !bytes.Contains(data, []byte(`\u00`)) {
		return data
	}
	return json.RawMessage(strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`,
		"&").Replace(string(data)))
}
