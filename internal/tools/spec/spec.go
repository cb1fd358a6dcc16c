// Package spec describes the built-in tools: their names, hints and argument types. It links no handler, so a client
// can validate a request without the parsers.
package spec

import (
	"reflect"
	"slices"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Server is a named group of tools.
type Server struct {
	Name        string
	Description string
	Tools       []Tool
}

// Tool describes one MCP tool.
type Tool struct {
	Name        string
	Description string
	// Arguments is the struct type from which GetInputSchema derives the schema.
	Arguments reflect.Type
	// ReadOnly tools change nothing; Idempotent ones may safely run twice.
	ReadOnly, Idempotent bool
	// isSchemaClosed publishes additionalProperties: false. Every handler rejects unknown arguments in any case.
	isSchemaClosed bool
}

// ListServers lists the built-in servers.
func ListServers() []Server {
	return []Server{SmartReviewer, SecurityScanner, ArchitectureAnalyzer, TestGenerator,
		DocGenerator, RefactorAssistant, APIDesigner, DBSchema}
}

// ListServerNames lists the names of the built-in servers.
func ListServerNames() (names []string) {
	for _, server := range ListServers() {
		names = append(names, server.Name)
	}
	return names
}

// FindServer returns a built-in server.
func FindServer(name string) (Server, error) {
	name, err := run.ParseChoice("server", name, ListServerNames())
	if err != nil {
		return Server{}, err
	}
	return ListServers()[slices.Index(ListServerNames(), name)], nil
}

// FindTool returns a built-in tool.
func FindTool(serverName, name string) (Tool, error) {
	server, err := FindServer(serverName)
	if err != nil {
		return Tool{}, err
	}
	var names []string
	for _, tool := range server.Tools {
		if text.FoldName(tool.Name) == text.FoldName(name) {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	_, err = run.ParseChoice("tool of "+server.Name, name, names)
	return Tool{}, err
}
