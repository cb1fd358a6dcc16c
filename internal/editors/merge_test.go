package editors

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newTestEntry(t *testing.T, name string) entry {
	e, err := findEditor(name)
	require.NoError(t, err)
	return entry{e, Options{Binary: "/bin/conclave", ConclaveHome: "/state", ForwardEnv: []string{"A_KEY", "B_KEY"}}}
}

// splitMarkedText splits a text in which «old→new» marks each change, and «new» each insertion.
func splitMarkedText(marked string) (before, after string) {
	for part := range strings.SplitSeq(marked, "»") {
		unchanged, change, _ := strings.Cut(part, "«")
		removed, added, replaces := strings.Cut(change, "→")
		if !replaces {
			removed, added = "", change
		}
		before, after = before+unchanged+removed, after+unchanged+added
	}
	return before, after
}

func TestMergeChangesOnlyTheEntry(t *testing.T) {
	for name, c := range map[string]struct{ editor, marked string }{
		"tabs and comments": {"vscode", `// mine
{
	"servers": {
		"other": {"command": "x"}«,» // why
		/* "off": {} */«
		"conclave": {
			"type": "stdio",
			"command": "/bin/conclave",
			"args": ["mcp"],
			"env": {
				"CONCLAVE_HOME": "/state",
				"A_KEY": "${env:A_KEY}",
				"B_KEY": "${env:B_KEY}"
			}
		}»
	},
	"n": 1e999
} // no line break`},
		"trailing commas": {"claude-desktop", `{
    "theme": "é\u00e9",«
    "mcpServers": {
        "conclave": {
            "command": "/bin/conclave",
            "args": ["mcp"],
            "env": {
                "CONCLAVE_HOME": "/state"
            }
        }
    },»
}
`},
		"the user's additions": {"cline", `{"mcpServers": {
  "conclave": {
    "command": «"/old/conclave"→"/bin/conclave"», // moved
    "args": ["mcp", "--verbose"],
    "timeout": 300,
    "env": { "A_KEY": "theirs", "CONCLAVE_HOME": «"/old"→"/state"»«, "B_KEY": "${env:B_KEY}"» }
  }
}}`},
		"the last of two equal keys": {"continue", `{"mcpServers": {}, "mcpServers": {
  "conclave": {"command": "/bin/conclave", "args": [«"mcp"»], "env": «null→{
    "CONCLAVE_HOME": "/state"
  }»}
}}`},
		"OpenCode 1": {"opencode", `{"mcp": {"servers": {"type": "remote"}«, "conclave": { "type": "local", "command": ["/bin/conclave", "mcp"], "environment": { "CONCLAVE_HOME": "/state" } }»}}
`},
		"OpenCode 2": {"opencode", `{"mcp": {"servers": {
  "conclave": {"type": "local", "command": [«"conclave"→"/bin/conclave"», "mcp", "-v"], "environment": {"CONCLAVE_HOME": "/state"}}
}}}`},
		"a header inside a string": {"codex", `notes = """
[mcp_servers.conclave]
"""
[mcp_servers.other] # mine
command = 'x'«

[mcp_servers.conclave]
command = "/bin/conclave"
args = ["mcp"]
env_vars = ["A_KEY", "B_KEY"]
env = { CONCLAVE_HOME = "/state" }
»`},
		"tables": {"codex", `[mcp_servers."conclave"] # mine
«args = ["mcp"]
»command   = «'C:\old\conclave.exe'→"/bin/conclave"» # moved
env_vars = [«"B_KEY",»
  "A_KEY", # work
]
tool_timeout_sec = 90

[mcp_servers.conclave.env]
«CONCLAVE_HOME = "/state"
»X = "y"
`},
		"inline tables": {"codex", `mcp_servers = { conclave = {« env_vars = ["A_KEY", "B_KEY"],» command = "/bin/conclave", args = ["mcp"], env = {«CONCLAVE_HOME = "/state"»} } }
`},
		"dotted keys": {"codex", `[mcp_servers]
«conclave.env = { CONCLAVE_HOME = "/state" }
»conclave.command = "/bin/conclave"
conclave.args = ["mcp"]
conclave.env_vars = [«"A_KEY", "B_KEY"»]
`},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variant := range []string{c.marked, "\ufeff" + c.marked, strings.ReplaceAll(c.marked, "\n", "\r\n")} {
				before, after := splitMarkedText(variant)
				for _, src := range []string{before, after} {
					actual, err := newTestEntry(t, c.editor).mergeInto(src)
					require.NoError(t, err)
					assert.Equal(t, after, actual)
				}
			}
		})
	}
}

func TestProjectPreservesBareCommand(t *testing.T) {
	e := newTestEntry(t, "claude-code")
	e.Project = true
	actual, err := e.mergeInto(`{"mcpServers": {"conclave": {"command": "conclave", "args": ["mcp"]}}}`)
	require.NoError(t, err)
	assert.Contains(t, actual, `"command": "conclave"`)
}

func TestPathEscaping(t *testing.T) {
	for _, name := range []string{"cursor", "codex"} {
		e := newTestEntry(t, name)
		e.Binary = `C:\Users\Zoë "Z" & 🙂\conclave.exe`
		actual, err := e.mergeInto("")
		require.NoError(t, err)
		doc, err := e.format.decode(actual)
		require.NoError(t, err)
		assert.Equal(t, e.Binary, lookupPath(doc, e.serversKey, "conclave", "command"))
	}
}

func TestJSONMergeOnlyInserts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fillers := []string{"", "", " ", "\n", "\r\n\t", "/* }, */", " // \"x\": { \n", "\n\n    "}
	jsonTemplates := []string{
		``, `{ }`, `{ "a" : [ 1 , { } ] }`, `{ "mcpServers" : { } , }`, `{ "mcpServers" : { "b" : { } , } , "c" : null }`,
		`{ "mcpServers" : { "conclave" : { "args" : [ ] , "env" : { "X" : "y" } } } }`,
	}
	e := newTestEntry(t, "cursor")
	for range 1000 {
		var src string
		for token := range strings.SplitSeq(jsonTemplates[random.IntN(len(jsonTemplates))]+" ", " ") {
			src += fillers[random.IntN(len(fillers))] + token
		}
		actual, err := e.mergeInto(src)
		require.NoError(t, err, src)
		unmatched := src
		for _, r := range actual {
			unmatched = strings.TrimPrefix(unmatched, string(r))
		}
		require.Empty(t, unmatched, "%q became %q", src, actual)
		require.Contains(t, actual, e.Binary)
		secondResult, err := e.mergeInto(actual)
		require.NoError(t, err)
		require.Equal(t, actual, secondResult)
	}
}
