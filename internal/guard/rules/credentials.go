package rules

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Credentials describes where programs take passwords, tokens and keys. Its string lists are space-separated.
type Credentials struct {
	// Names and ExcludedNames are wildcard patterns for the names of options, variables, settings and headers.
	Names         string `yaml:"names"`
	ExcludedNames string `yaml:"excludedNames"`
	// PlainPrograms lists the programs whose arguments are never credentials.
	PlainPrograms string             `yaml:"plainPrograms"`
	Programs      []CredentialSyntax `yaml:"programs"`
}

// CredentialSyntax describes the credentials of the commands that match one pattern.
type CredentialSyntax struct {
	// Command is a pattern, as in Selector.Commands.
	Command string `yaml:"command"`
	// AttachedFlags take a credential in the same argument, SeparateFlags in the next one, and Flags in either.
	SeparateFlags string `yaml:"separateFlags"`
	Flags         string `yaml:"flags"`
	AttachedFlags string `yaml:"attachedFlags"`
	// UserFlags take a user name, UserSeparator and a credential. The default separator is a colon.
	UserFlags     string `yaml:"userFlags"`
	UserSeparator string `yaml:"userSeparator"`
	// AssignmentFlags take one NAME=VALUE, so the value extends to the end of the argument.
	AssignmentFlags string `yaml:"assignmentFlags"`
	// PlainNames lists the names, in snake case, that take no credential although they match Credentials.Names.
	PlainNames string `yaml:"plainNames"`
	// HasSettings is set if a credential follows an operand that matches Credentials.Names.
	HasSettings bool `yaml:"hasSettings"`
	// ValueAfter lists patterns for the operand before a credential.
	ValueAfter string `yaml:"valueAfter"`
	// OperandIndex and LastOperand select an operand by position. A subcommand has index 0.
	OperandIndex *int `yaml:"operandIndex"`
	LastOperand  bool `yaml:"lastOperand"`
	// ValueFlags lists the flags whose separate value is not an operand.
	ValueFlags string `yaml:"valueFlags"`
	// OperandPattern is a regular expression whose first group is the credential in an operand.
	OperandPattern string `yaml:"operandPattern"`
	// Stdin is set if standard input is a credential, and StdinFirstLine if another program reads the later lines.
	Stdin          bool `yaml:"stdin"`
	StdinFirstLine bool `yaml:"stdinFirstLine"`
}

//go:embed data/credentials.yaml
var credentialsYAML string

// GetCredentials returns the embedded descriptions. The caller must not modify them.
var GetCredentials = sync.OnceValue(func() (credentials Credentials) {
	decoder := yaml.NewDecoder(strings.NewReader(credentialsYAML))
	decoder.KnownFields(true)
	if err := decoder.Decode(&credentials); err != nil {
		panic(fmt.Errorf("read the embedded credential syntax: %w", err))
	}
	return credentials
})
