package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const maxFileBytes = 1 << 20

// readConfigFile returns a config file's text, which is empty if there is no such file.
func readConfigFile(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", run.Invalid("%v", err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return "", run.Invalid("%s must be a regular file of at most 1 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", run.Invalid("%v", err)
	}
	source, err := text.Decode(data)
	if err != nil {
		return "", run.Invalid("%s: %v", path, err)
	}
	return source, nil
}

// parseConfig decodes and validates a file. Its errors read "path:line: cause".
func parseConfig(path, source string, known run.Roster) (Config, error) {
	var config Config
	if err := decodeYAML(path, source, &config); err != nil {
		return config, err
	}
	if m := config.validate(known); m != nil {
		return config, run.Invalid("%s:%d: %s", path, m.findLine(source), m.message)
	}
	return config, nil
}

// decodeYAML rejects unknown fields, and a second document, whose settings would otherwise be ignored.
func decodeYAML(path, source string, target any) error {
	decoder := yaml.NewDecoder(strings.NewReader(source))
	decoder.KnownFields(true)
	err := decoder.Decode(target)
	for err == nil {
		var nextDocument yaml.Node
		if err = decoder.Decode(&nextDocument); err == nil && nextDocument.Content[0].Tag != "!!null" {
			return run.Invalid("%s:%d: the file must be one YAML document; remove this ---", path, nextDocument.Line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return run.Invalid("%s", formatYAMLError(path, source, err))
}

// yamlPath is the path to a value in a YAML file: mapping keys and list indexes.
type yamlPath []any

func newYAMLPath(steps ...any) yamlPath { return steps }

// validationError holds the path of an invalid value and the error message.
type validationError struct {
	path    yamlPath
	message string
}

func (p yamlPath) errorf(format string, args ...any) *validationError {
	return &validationError{p, fmt.Sprintf(format, args...)}
}

// findLine returns the line of the deepest element of the path that exists in source.
func (m *validationError) findLine(source string) int {
	var document yaml.Node
	if yaml.Unmarshal([]byte(source), &document) != nil || len(document.Content) == 0 {
		return 1
	}
	node, line := document.Content[0], 1
	for _, step := range m.path {
		parent, name := node, fmt.Sprint(step)
		for i, child := range parent.Content {
			if parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == name {
				node, line = child, child.Line
			}
			if parent.Kind == yaml.MappingNode && i%2 == 0 && strings.EqualFold(child.Value, name) {
				node, line = parent.Content[i+1], child.Line
			}
		}
	}
	return line
}
