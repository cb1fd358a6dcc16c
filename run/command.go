package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Command is a program and its arguments. No shell interprets them.
type Command []string

const commandFormatError = "run must be a list of a program and its arguments, such as [make, lint]"

// UnmarshalJSON implements json.Unmarshaler.
func (c *Command) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(c)) != nil {
		return Invalid("%s, each a string", commandFormatError)
	}
	return nil
}

// UnmarshalYAML keeps each argument as it is written, so that 1.10, null and ~ stay text.
func (c *Command) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return fmt.Errorf("line %d: %s", node.Line, commandFormatError)
	}
	*c = Command{}
	for _, argument := range node.Content {
		if argument = cmp.Or(argument.Alias, argument); argument.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: %s, each a string", argument.Line, commandFormatError)
		}
		*c = append(*c, argument.Value)
	}
	return nil
}

func (c Command) validate() error {
	switch {
	case len(c) == 0 || strings.TrimSpace(c[0]) == "":
		return Invalid("%s", commandFormatError)
	case strings.Contains(c[0], referenceStart):
		return Invalid("the program of run cannot be a reference; a relative path starts at the project")
	}
	return nil
}

// CommandOutput is the data of a run step.
type CommandOutput struct {
	// ExitCode is -1 if the program did not exit by itself.
	ExitCode int `json:"exitCode"`
	// Stdout and Stderr are nil for a stream that is over the limit, so that no later step reads it as complete.
	// TruncatedStdout or TruncatedStderr then holds its start.
	Stdout          *string `json:"stdout,omitempty"`
	Stderr          *string `json:"stderr,omitempty"`
	TruncatedStdout string  `json:"truncatedStdout,omitempty"`
	TruncatedStderr string  `json:"truncatedStderr,omitempty"`
}
