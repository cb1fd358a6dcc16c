package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/conclave/conclave/internal/text"
)

// ToolServer is an entry of mcpServers: a program, or a URL.
type ToolServer struct {
	// Type is "stdio", "http" or "sse". Only "sse" must be set explicitly.
	Type    string            `yaml:"type"`
	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	// Cwd is relative to the project root.
	Cwd     string            `yaml:"cwd"`
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	// Variables holds the caller's environment variables that the fields above reference; an unset one is "".
	Variables map[string]string `yaml:"-"`

	// Disabled, or Enabled set to false, removes the entry from the settings.
	Disabled bool  `yaml:"disabled" json:"-"`
	Enabled  *bool `yaml:"enabled" json:"-"`
	// IncludeTools, if set, lists the only tools that may be called. ExcludeTools lists tools that may not.
	IncludeTools []string `yaml:"includeTools" json:",omitzero"`
	ExcludeTools []string `yaml:"excludeTools" json:",omitzero"`
	// EnvFile and HeadersHelper are not supported. They fail only the steps that use this server.
	EnvFile       string `yaml:"envFile" json:",omitzero"`
	HeadersHelper string `yaml:"headersHelper" json:",omitzero"`

	Aliases editorAliases `yaml:",inline" json:"-"`
	Ignored editorKeys    `yaml:",inline" json:"-"`
}

// editorAliases holds editors' own names for the fields of ToolServer.
type editorAliases struct {
	Transport     string   `yaml:"transport"`
	TransportType string   `yaml:"transportType"`
	ServerURL     string   `yaml:"serverUrl"`
	HTTPURL       string   `yaml:"httpUrl"`
	DisabledTools []string `yaml:"disabledTools"`
}

// editorKeys holds keys that concern only the editor that wrote the entry. They are listed, and not
// skipped wholesale, so that a misspelled key is still an error.
type editorKeys struct {
	AutoApprove any `yaml:"autoApprove"`
	AlwaysAllow any `yaml:"alwaysAllow"`
	AlwaysLoad  any `yaml:"alwaysLoad"`
	Trust       any `yaml:"trust"`
	// The unit is seconds in some editors and milliseconds in others. A step's timeout applies.
	Timeout           any `yaml:"timeout"`
	ConnectionTimeout any `yaml:"connectionTimeout"`
	Name              any `yaml:"name"`
	Description       any `yaml:"description"`
	Icon              any `yaml:"icon"`
	Source            any `yaml:"source"`
	Version           any `yaml:"version"`
	Gallery           any `yaml:"gallery"`
	Dev               any `yaml:"dev"`
	WatchPaths        any `yaml:"watchPaths"`
	OAuth             any `yaml:"oauth"`
	Auth              any `yaml:"auth"`
}

func (s ToolServer) isDisabled() bool { return s.Disabled || s.Enabled != nil && !*s.Enabled }

// resolveAliases moves each alias into its canonical field.
func (s ToolServer) resolveAliases() ToolServer {
	s.Type = cmp.Or(s.Type, s.Aliases.Transport, s.Aliases.TransportType)
	s.URL = cmp.Or(s.URL, s.Aliases.ServerURL, s.Aliases.HTTPURL)
	s.ExcludeTools = slices.Concat(s.ExcludeTools, s.Aliases.DisabledTools)
	s.Aliases = editorAliases{}
	return s
}

// AllowsTool reports whether IncludeTools and ExcludeTools permit a call of the tool.
func (s ToolServer) AllowsTool(name string) bool {
	return (s.IncludeTools == nil || slices.Contains(s.IncludeTools, name)) && !slices.Contains(s.ExcludeTools, name)
}

// resolveServers removes the disabled entries, and expands the variables of the others.
func resolveServers(servers map[string]ToolServer, getenv func(string) string) {
	maps.DeleteFunc(servers, func(_ string, server ToolServer) bool { return server.isDisabled() })
	for name, server := range servers {
		servers[name] = server.expandVariables(getenv)
	}
}

func (s ToolServer) getValidationMessage() string {
	if s.isDisabled() {
		return ""
	}
	s = s.resolveAliases()
	local, remote := s.Command != "", s.URL != ""
	switch kind := text.FoldName(s.Type); {
	case local == remote:
		return "a server requires either a command or a url, but not both"
	case local && !slices.Contains([]string{"", "stdio", "local"}, kind),
		remote && !slices.Contains([]string{"", "http", "streamablehttp", "remote", "sse"}, kind):
		return "type must be stdio for a command, and http or sse for a url"
	case local && len(s.Headers) > 0, remote && (len(s.Args)+len(s.Env) > 0 || s.Cwd != ""):
		return "args, env and cwd require command, and headers requires url"
	}
	return ""
}
