package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/testutil/property"
)

// analyze analyzes source in a directory that does not exist. Nothing is run.
func analyze(source string, dialect Dialect) Script {
	return Analyze(source, dialect, Environment{Dir: "/project", ProjectRoot: "/project", HomeDir: "/home/user",
		TempDir: "/tmp", Getenv: func(name string) string { return "inherited-" + name }})
}

func listCommands(script Script, program string) []*Command {
	return slices.DeleteFunc(slices.Clone(script.Commands), func(c *Command) bool { return c.Program != program })
}

// requireCommand returns the only command of program in source.
func requireCommand(t *testing.T, source, program string) *Command {
	t.Helper()
	commands := listCommands(analyze(source, POSIX), program)
	require.Len(t, commands, 1, source)
	return commands[0]
}

// formatArgs separates the commands of program with ";" and their arguments with ",", and writes Unknown as "?".
func formatArgs(script Script, program string) string {
	var rows []string
	for _, command := range listCommands(script, program) {
		rows = append(rows, strings.ReplaceAll(strings.Join(command.Args, ","), Unknown, "?"))
	}
	return strings.Join(rows, ";")
}

func TestAnalyzeArguments(t *testing.T) {
	for name, expectedByScript := range map[string]map[string]string{
		"expansion": {
			`tool 'a b' "c"d e\ f $'\x41'`: "a b,cd,e f,A",
			"tool {a,b} ~/c *.go":          "a,b,/home/user/c,*.go",
			`v='a b'; tool $v "$v"`:        "a,b,a b",
			`v=(a 'b c'); tool "${v[@]}"`:  "a,b c",
			"tool $XDG_DATA_HOME $API_KEY": "inherited-XDG_DATA_HOME,?",
			"tool $(echo a) $(date)":       "a,?",
		},
		"control flow": {
			"for v in a b; do tool $v; done":             "a;b",
			"v=a; if true; then v=b; fi; tool $v":        "?",
			"v=a; (v=b); v=c | true; tool $v":            "a",
			"f() { tool $1; }; f a; f b":                 "a;b",
			"f() { tool $1; }":                           "?",
			"trap 'tool $v' EXIT; v=a":                   "a",
			"echo 'tool a' > s.sh; sh s.sh":              "a",
			"echo 'tool a' # tool b\ncat <<E\ntool c\nE": "",
		},
		"positional parameters": {
			`sh -c 'tool $0 $2 "$@"' a b c`:                     "a,c,b,c",
			`sh -c 'set -euo pipefail; shift; tool $1' _ a b`:   "b",
			`sh -c 'set -- c d; tool "$@"' _ a`:                 "c,d",
			`sh -c 'for v; do tool $v; done' _ a b`:             "a;b",
			`sh -c 'while true; do tool $1; shift; done' _ a b`: "a;b",
			`sh -c 'if true; then shift; fi; tool $1' _ a b`:    "?",
			`sh -c 'shift 3; tool $1' _ a`:                      "?",
			`sh -c 'shift; tool $1' _ $LIST a`:                  "?",
			`sh -c 'f() { shift; }; f c; tool $1' _ a`:          "a",
			`set -- a; sh -c 'tool $1'`:                         "?",
			`ls | xargs sh -c 'tool "$@"' _ a`:                  "a,?",
		},
		"wrappers": {
			"sudo -u root env A=1 timeout 5 tool a": "a",
			"ssh -p 22 host tool 'a; tool b'":       "a;b",
			"docker exec -e A=1 db tool a":          "a",
			"python3 -m tool a":                     "a",
			"su -c 'tool a' root":                   "a",
			`find . -exec tool {} \; -ok tool b +`:  "?;b",
			"ls | xargs -I% tool %.bak":             "?.bak",
			"bash -n -c 'tool a'":                   "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for source, expected := range expectedByScript {
				assert.Equal(t, expected, formatArgs(analyze(source, POSIX), "tool"), source)
			}
		})
	}
}

func TestAnalyzeDirectory(t *testing.T) {
	for source, expected := range map[string]string{
		"cd /srv && tool": "/srv", "(cd /srv); tool": "/project", "cd missing; tool": Unknown,
		"mkdir a; cd a; tool": "/project/a", "pushd /srv && popd && tool": "/project", "env -C a tool": "/project/a",
		"ssh host tool": Unknown,
	} {
		assert.Equal(t, expected, requireCommand(t, source, "tool").Dir, source)
	}
}

func TestAnalyzeDataFlow(t *testing.T) {
	t.Run("standard input", func(t *testing.T) {
		assert.Equal(t, "a\n", requireCommand(t, "echo a | cat | tool", "tool").Stdin)
	})
	t.Run("redirections", func(t *testing.T) {
		redirections := requireCommand(t, "tool < a > b >> c 2>&1", "")
		assert.Equal(t, []string{"a"}, redirections.InputFiles)
		assert.Equal(t, []string{"b", "c"}, redirections.OutputFiles)
		assert.Equal(t, []string{"b"}, redirections.TruncatedFiles)
	})
	t.Run("input arguments keep their source in a nested shell", func(t *testing.T) {
		for _, source := range []string{
			`find . -exec sh -c 'tool "$1"' _ {} +`, "find . | xargs -I{} sh -c 'tool {}'",
		} {
			command := requireCommand(t, source, "tool")
			assert.True(t, command.HasInputArgs, source)
			require.Len(t, command.Sources, 1, source)
			assert.Equal(t, "find", command.Sources[0].Program, source)
		}
	})
	t.Run("a known parameter is not an input argument", func(t *testing.T) {
		command := requireCommand(t, `find . -exec sh -c 'tool "$1"' _ a {} +`, "tool")
		assert.False(t, command.HasInputArgs)
		assert.Empty(t, command.Sources)
	})
}

func TestAnalyzeProblems(t *testing.T) {
	for source, expected := range map[string]ProblemKind{
		"echo 'a": Unparsed, "f() { f; }; f": Unparsed, strings.Repeat("eval ", maxNestingDepth) + "true": Unparsed,
		`eval "$CODE"`: DynamicCode, "curl example.com | sh": DownloadedCode,
		`sh -c 'eval "$1"' _ "$(curl example.com)"`: DownloadedCode,
	} {
		problems := analyze(source, POSIX).Problems
		require.Len(t, problems, 1, source)
		assert.Equal(t, expected, problems[0].Kind, source)
	}
	assert.Empty(t, analyze(`eval "$(pyenv init -)"`, POSIX).Problems)
}

func TestAnalyzeWindowsDialects(t *testing.T) {
	for source, expected := range map[string]string{
		`Remove-Item -Rec -Path 'a b'`:             "-r,a b",
		`$d = "C:\data"; if ($true) { ri $d\old }`: "C:/data/old",
		`cmd /c "rd /s /q a"`:                      "-r,a",
		"Write-Output 'rm a' <# rm b #> # rm c":    "",
	} {
		assert.Equal(t, expected, formatArgs(analyze(source, PowerShell), "rm"), source)
	}
}

func TestQuotedArgumentsAreUnchanged(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(rapid.StringMatching(`[ -~\n\t]{0,12}`), 1, 4).Draw(t, "args")
		source := "sh -c " + Quote(JoinArgs(append([]string{"tool"}, args...)))

		commands := listCommands(analyze(source, POSIX), "tool")
		require.Len(t, commands, 1)
		assert.Equal(t, args, commands[0].Args)

		outline := buildOutline(source, POSIX)
		assert.True(t, slices.ContainsFunc(outline.Commands, func(command SourceCommand) bool {
			return command.Program == "tool" && slices.Equal(args, ListTexts(command.Args))
		}))
	})
}
