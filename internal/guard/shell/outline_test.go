package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func buildOutline(source string, dialect Dialect) *Outline {
	outline := &Outline{}
	outline.AddScript(NewWord(source, 0), dialect)
	return outline
}

func requireSourceCommand(t *testing.T, outline *Outline, program string) SourceCommand {
	t.Helper()
	index := slices.IndexFunc(outline.Commands, func(command SourceCommand) bool { return command.Program == program })
	require.GreaterOrEqual(t, index, 0, "no command of %q", program)
	return outline.Commands[index]
}

func TestOutlineSourceRanges(t *testing.T) {
	for _, test := range []struct {
		name, source, expectedText string
		dialect                    Dialect
		expectedLiterals           []string
	}{
		{"quotes", `tool a'b'"c"`, "abc", POSIX, []string{"a", "b", "c"}},
		{"escapes", `tool a\ b`, "a b", POSIX, []string{`a\ b`}},
		{"substitution", `tool "a$(date)b"`, "a" + Unknown + "b", POSIX, []string{"a", "b"}},
		{"nested shell", `sh -c "tool \"a\\\$b\""`, "a$b", POSIX, []string{`a\\\$b`}},
		{"joined arguments", `ssh host tool 'a;' ls`, "a", POSIX, []string{"a"}},
		{"syntax error", `tool "a b"; fi`, "a b", POSIX, []string{"a b"}},
		{"PowerShell", "tool a\\`$b$c", `a\$b` + Unknown, PowerShell, []string{"a\\`$b"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			word := requireSourceCommand(t, buildOutline(test.source, test.dialect), "tool").Args[0]
			var literals []string
			for _, span := range word.ListLiteralSpans() {
				literals = append(literals, test.source[span.Start:span.End])
			}
			assert.Equal(t, test.expectedText, word.Text)
			assert.Equal(t, test.expectedLiterals, literals)
		})
	}
}

func TestOutlineSeparatesWrapperArguments(t *testing.T) {
	outline := buildOutline("echo a | ssh -p 22 host tool -p b", POSIX)

	assert.Equal(t, 3, requireSourceCommand(t, outline, "ssh").OwnArgCount)
	assert.Equal(t, "a", requireSourceCommand(t, outline, "tool").Stdin.Text)
}

func TestListCodeWords(t *testing.T) {
	outline := buildOutline(`a=first; b=$a; c=data; sudo tool "$c" 'quoted text' $(date); eval "$b"`, POSIX)

	texts := slices.DeleteFunc(ListTexts(outline.ListCodeWords()), isPartlyUnknown)

	assert.ElementsMatch(t, []string{"sudo", "tool", "date", "eval", "first"}, texts)
}

func TestFindSelectedVariables(t *testing.T) {
	outline := buildOutline(`a=1; b=$a; c=2; d=3; tool "$b$c"; echo "$c" "$d"`, POSIX)

	variables := outline.FindSelectedVariables(requireSourceCommand(t, outline, "tool").Args, func(v Variable) bool {
		return v.SelectedUseCount > 0 && v.OtherUseCount == 0
	})

	require.Len(t, variables, 2)
	assert.Equal(t, []string{"b", "a"}, []string{variables[0].Name, variables[1].Name})
}

func TestOutlineContinuesAfterDeepNesting(t *testing.T) {
	for name, prefix := range map[string]string{
		"eval":        strings.Repeat("eval ", 1000),
		"parentheses": strings.Repeat("( ", 10_000),
	} {
		t.Run(name, func(t *testing.T) { requireSourceCommand(t, buildOutline(prefix+"\ntool a", POSIX), "tool") })
	}
}
