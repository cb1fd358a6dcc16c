package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/text"
)

// maxExpressionBytes bounds an Expression that is not a JSON literal.
const maxExpressionBytes = 4 << 10

// ReferenceFunction is the function that stands for a reference in the code that Expression.Parse returns.
// Its argument is the reference's index.
const ReferenceFunction = "$reference"

// Expression is a step's condition or list, such as "${{ steps.scan.data.count > 0 }}". The ${{ }} is optional.
// A boolean or a list in a sequence file is kept as its JSON.
type Expression string

// UnmarshalJSON implements json.Unmarshaler.
func (e *Expression) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(e)) != nil {
		*e = Expression(data)
	}
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (e *Expression) UnmarshalYAML(node *yaml.Node) error {
	encoded, err := convertYAMLToJSON(node)
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return e.UnmarshalJSON(encoded)
}

const (
	quotedPattern = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	namePattern   = `[\pL_$][\pL\pN_$]*`
	// selectorPattern matches one segment of a path. As in params, it may be a number or contain hyphens.
	selectorPattern = `\.[\pL\pN_]+(?:-[\pL\pN_]+)*|\[\d+\]|\["[^"\\]*"\]|\['[^'\\]*'\]`
)

var (
	// expressionToken captures a name and its path. It also matches the strings, member names and object keys
	// in which a name is not a reference.
	expressionToken = text.NewLazyRegexp(quotedPattern + "|`[^`]*`" + `|[.#]` + namePattern + `|[{,]\s*` + namePattern +
		`\s*:|(` + namePattern + `)((?:` + selectorPattern + `)*)`)
	pathSelector = text.NewLazyRegexp(selectorPattern)
)

// Parse returns the expression's references, and its code with a call of ReferenceFunction in place of each.
// Workflows derive a step's dependencies from it, so it must not depend on the library that evaluates the code.
//
//workflowcheck:ignore It is a pure function; it only builds its patterns lazily.
func (e Expression) Parse() (code string, references []Reference, err error) {
	source := strings.TrimSpace(string(e))
	if inner, isWrapped := strings.CutPrefix(source, referenceStart); isWrapped &&
		strings.HasSuffix(inner, referenceEnd) {
		source = strings.TrimSpace(strings.TrimSuffix(inner, referenceEnd))
	}
	switch {
	case source == "" || strings.Contains(source, referenceStart):
		return "", nil, Invalid("expected one expression, with ${{ }} around all of it")
	case json.Valid([]byte(source)):
		return source, nil, nil
	case len(source) > maxExpressionBytes:
		return "", nil, Invalid("the expression is %d bytes; the limit is %d", len(source), maxExpressionBytes)
	}
	code = expressionToken().ReplaceAllStringFunc(source, func(token string) string {
		match := expressionToken().FindStringSubmatch(token)
		segments := []string{match[1]}
		if !slices.Contains([]string{RootSteps, RootFiles, RootProject, RootItem}, match[1]) {
			return token
		}
		for _, selector := range pathSelector().FindAllString(match[2], -1) {
			if name, isMember := strings.CutPrefix(selector, "."); isMember {
				segments = append(segments, name)
			} else {
				segments = append(segments, strings.Trim(selector[1:len(selector)-1], `"'`))
			}
		}
		reference, isValid := newReference(segments, token)
		if len(segments) == 3 && segments[0] == RootSteps && segments[2] == "status" {
			reference = Reference{Root: RootSteps, Step: segments[1], IsStatus: true, Written: token}
		} else if !isValid || reference.Root == RootItem {
			err = Invalid("invalid reference %s: expected steps.NAME.data, steps.NAME.status, files or project", token)
		}
		references = append(references, reference)
		return fmt.Sprintf("%s(%d)", ReferenceFunction, len(references)-1)
	})
	return code, references, err
}
