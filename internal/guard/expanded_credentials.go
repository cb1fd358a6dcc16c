package guard

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/secrets"
)

// forwardingPrograms pass their arguments to commands that the analysis lists separately.
const forwardingPrograms = "echo printf set eval sh bash zsh dash ksh"

// findExpandedCredentials returns the literals of script that reach a credential's position only after expansion, as
// in AUTH="-u user:X"; curl $AUTH. Each is one word that script contains once, and that no command uses otherwise.
func findExpandedCredentials(script string, dialect shell.Dialect) (words []shell.Word) {
	if !strings.Contains(script, "$") {
		return nil
	}
	environment := shell.Environment{Dir: shell.Unknown, ProjectRoot: shell.Unknown, HomeDir: shell.Unknown,
		TempDir: shell.Unknown, Getenv: func(string) string { return "" }}
	var values, otherUses []string
	finder := newCredentialFinder()
	for _, command := range shell.Analyze(script, dialect, environment).Commands {
		otherUses = append(otherUses, slices.Concat(command.InputFiles, command.OutputFiles)...)
		if shell.ContainsWord(forwardingPrograms, command.Program) {
			continue
		}
		source, outline := buildCommandOutline(command)
		arguments, _ := finder.findCredentials(outline)
		values = append(values, shell.ListTexts(arguments)...)
		otherUses = append(otherUses, command.Executable, command.Stdin, maskWords(source, arguments, outline))
	}
	values = slices.DeleteFunc(values, func(value string) bool {
		return len(value) < minCredentialLength || strings.ContainsAny(value, " \t\n;&|<>(`")
	})
	startsByValue := map[string][]int{}
	secrets.ForEachOccurrence(script, values, func(index, start int) {
		startsByValue[values[index]] = append(startsByValue[values[index]], start)
	})
	secrets.ForEachOccurrence(strings.Join(otherUses, "\n"), values, func(index, _ int) {
		delete(startsByValue, values[index])
	})
	for value, starts := range startsByValue {
		if len(starts) == 1 {
			words = append(words, shell.NewWord(value, starts[0]))
		}
	}
	return words
}
