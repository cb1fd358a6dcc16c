package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// BuildArguments returns the arguments of a run step. filled is template's JSON with its references filled in.
// A list becomes one argument for each element.
func BuildArguments(template run.Command, filled json.RawMessage, project string) ([]string, error) {
	var values []json.RawMessage
	if err := json.Unmarshal(filled, &values); err != nil {
		return nil, err
	}
	var arguments []string
	for i := 1; i < len(values); i++ {
		elements := []json.RawMessage{values[i]}
		if bytes.HasPrefix(values[i], []byte("[")) {
			if err := json.Unmarshal(values[i], &elements); err != nil {
				return nil, err
			}
		}
		mayBeOption := strings.HasPrefix(template[i], "${{") && !slices.Contains(template[:i], "--")
		for _, element := range elements {
			argument, err := formatArgument(element, mayBeOption, project)
			if err != nil {
				return nil, fmt.Errorf("argument %s: %w", text.TruncateLine(template[i], 80), err)
			}
			arguments = append(arguments, argument)
		}
	}
	return arguments, nil
}

// formatArgument returns a string as it is, and any other value as JSON. If mayBeOption is set, it keeps the
// program from reading the value as an option, or as an @file of options.
func formatArgument(value json.RawMessage, mayBeOption bool, project string) (string, error) {
	var argument string
	switch {
	case string(value) == "null":
		return "", run.Invalid("the value is null")
	case json.Unmarshal(value, &argument) != nil:
		return string(value), nil //nolint:nilerr // The value is not a string.
	case strings.ContainsRune(argument, 0):
		return "", run.Invalid("the value contains a NUL character")
	case !mayBeOption || strings.IndexAny(argument, "-@") != 0:
		return argument, nil
	}
	if _, err := os.Lstat(filepath.Join(project, argument)); err == nil {
		return "./" + argument, nil
	}
	return "", run.Invalid(`the program could read the value %q as an option; put "--" or a prefix before it`,
		text.TruncateLine(argument, 80))
}
