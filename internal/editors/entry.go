package editors

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	serverName   = "conclave"
	subcommand   = "mcp"
	homeVariable = "CONCLAVE_HOME"
)

func (f forwarding) formatReference(variable string) string {
	if f == byShellReference {
		return "${" + variable + "}"
	}
	return "${env:" + variable + "}"
}

// UnsetUnexpanded unsets each environment variable whose value is a reference to itself. Some editors pass the
// reference unexpanded when the variable is unset, and it must not be used as an API key.
func UnsetUnexpanded() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if value == byReference.formatReference(name) || value == byShellReference.formatReference(name) {
			_ = os.Unsetenv(name) // The name came from the environment, so it is valid.
		}
	}
}

// entry is Conclave's MCP server entry in one editor's format.
type entry struct {
	editor
	Options
}

// buildFields returns the fields of a new entry.
func (e entry) buildFields() object {
	var fields, env object
	if e.transport != "" {
		fields = object{{"type", e.transport}}
	}
	envKey := "env"
	if e.usesOpenCodeSchema {
		envKey = "environment"
		fields = append(fields, field{"command", []string{e.Binary, subcommand}})
	} else {
		fields = append(fields, field{"command", e.Binary}, field{"args", []string{subcommand}})
	}
	if e.ConclaveHome != "" {
		env = object{{homeVariable, e.ConclaveHome}}
	}
	if names := slices.Concat(e.ForwardEnv, e.NetworkEnv); e.forwarding == byList && len(names) > 0 {
		fields = append(fields, field{"env_vars", names})
	}
	if e.forwarding == byReference || e.forwarding == byShellReference {
		for _, name := range e.ForwardEnv {
			if name != homeVariable || e.ConclaveHome == "" {
				env = append(env, field{name, e.forwarding.formatReference(name)})
			}
		}
	}
	if len(env) > 0 {
		fields = append(fields, field{envKey, env})
	}
	return fields
}

// getKeyPath returns the key path of the entry in doc.
func (e entry) getKeyPath(doc map[string]any) []string {
	// OpenCode 2 nests its servers. It reads OpenCode 1's layout too, so new files get that.
	if e.usesOpenCodeSchema && lookupPath(doc, e.serversKey, serverName) == nil {
		nested, ok := lookupPath(doc, e.serversKey, "servers").(map[string]any)
		if _, isOneServer := nested["type"].(string); ok && !isOneServer {
			return []string{e.serversKey, "servers", serverName}
		}
	}
	return []string{e.serversKey, serverName}
}

// listEdits returns the edits that bring doc up to date. User additions to an existing entry are preserved.
func (e entry) listEdits(doc map[string]any) ([]edit, error) {
	keyPath := e.getKeyPath(doc)
	existing, _ := lookupPath(doc, keyPath...).(map[string]any)
	if existing == nil {
		return []edit{{keyPath, e.buildFields()}}, nil
	}
	if !isConclaveCommand(existing) {
		return nil, errors.New(`the existing "conclave" entry refers to a URL or another program: ` +
			"remove or rename that entry, then install again")
	}
	var edits []edit
	for _, f := range e.buildFields() {
		edits = append(edits, e.diffValue(slices.Concat(keyPath, []string{f.name}), existing[f.name], f.value)...)
	}
	return edits, nil
}

func (e entry) diffValue(keyPath []string, current, desired any) (edits []edit) {
	name := keyPath[len(keyPath)-1]
	if current == nil {
		return []edit{{keyPath, desired}}
	}
	switch want := desired.(type) {
	case object:
		for _, f := range want {
			edits = append(edits, e.diffValue(slices.Concat(keyPath, []string{f.name}), lookupPath(current, f.name),
				f.value)...)
		}
	case []string:
		items, isList := current.([]any)
		if name == "command" && isList && len(items) > 1 {
			return e.diffValue(slices.Concat(keyPath, []string{firstItem}), items[0], want[0])
		}
		missing := slices.DeleteFunc(slices.Clone(want), func(item string) bool {
			return slices.Contains(items, any(item))
		})
		if len(missing) > 0 {
			edits = []edit{{keyPath, missing}}
		}
	case string:
		isUserDefined := want == e.forwarding.formatReference(name)
		// A committed project config resolves the bare command through each user's PATH.
		sharedCommand := e.Project && want == e.Binary && current == serverName
		if current != want && !isUserDefined && !sharedCommand {
			edits = []edit{{keyPath, want}}
		}
	}
	return edits
}

// isConclaveCommand reports whether existing runs conclave directly. Updating a remote server or a wrapper would lose
// its settings.
func isConclaveCommand(existing map[string]any) bool {
	if existing["url"] != nil || existing["serverUrl"] != nil {
		return false
	}
	argv, isList := existing["command"].([]any)
	if !isList {
		args, _ := existing["args"].([]any)
		argv = append([]any{existing["command"]}, args...)
	}
	if len(argv) == 0 || len(argv) == 1 && argv[0] == nil || len(argv) > 1 && argv[1] == subcommand {
		return true
	}
	program := strings.ToLower(path.Base(strings.ReplaceAll(fmt.Sprint(argv[0]), `\`, "/")))
	if strings.TrimSuffix(program, ".exe") != serverName {
		return false
	}
	return !isList || slices.Contains(argv, any(subcommand))
}
