package cli

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

const (
	// stdinArgument selects standard input as the question, a file or the context.
	stdinArgument = "-"
	// uncommittedRevision is the value of --diff without an argument.
	uncommittedRevision = "HEAD"
)

func addMaterialFlags(command *cobra.Command, material *run.Material) {
	flags := command.Flags()
	flags.Func("context", "background `TEXT` for every seat, or - for standard input (repeatable)",
		func(value string) error {
			switch {
			case value == stdinArgument:
				material.Files = append(material.Files, stdinArgument)
			case material.Context == "":
				material.Context = value
			default:
				material.Context += "\n\n" + value
			}
			return nil
		})
	flags.Func("file", "attach `PATH`: a text, PDF or DOCX file, a directory, a glob, or - (repeatable)",
		func(value string) error {
			material.Files = append(material.Files, value)
			return nil
		})
	flags.Func("diff", "attach the uncommitted changes, or those since the merge base with `REF`",
		func(value string) error {
			// An unset shell variable must not silently select the uncommitted changes.
			if value == "" {
				return run.Invalid("expected a git revision")
			}
			material.Diff = true
			if value != uncommittedRevision {
				material.DiffBase = value
			}
			return nil
		})
	flags.Lookup("diff").NoOptDefVal = uncommittedRevision
}

// readRequestText returns the question in args, and adds to material the arguments that belong to
// --file and --diff, and piped input. args may lack a prefix of the positional arguments.
func (a *app) readRequestText(args []string, material *run.Material) (string, error) {
	words, err := a.extractMaterialArgs(args, material)
	if err != nil {
		return "", err
	}
	if err := checkUnattachedPaths(words); err != nil {
		return "", err
	}
	return a.readTextAndStdin(words, material)
}

// readTextAndStdin reads standard input as the text if words is "-", and otherwise as an attachment.
func (a *app) readTextAndStdin(words []string, material *run.Material) (string, error) {
	isAttachmentRequested := slices.Contains(material.Files, stdinArgument)
	material.Files = slices.DeleteFunc(material.Files, func(path string) bool { return path == stdinArgument })
	if !slices.Equal(words, []string{stdinArgument}) {
		if err := a.attachStdin(material, isAttachmentRequested); err != nil {
			return "", err
		}
	} else if isAttachmentRequested {
		return "", run.Invalid("standard input cannot be both the question and an attachment")
	}
	return a.readTextArgs(words)
}

// extractMaterialArgs moves to material the paths that a shell expanded after --file, and the REF of `--diff REF`.
func (a *app) extractMaterialArgs(args []string, material *run.Material) (words []string, err error) {
	isConsumed := make([]bool, len(args))
	for i, occurrence := range a.flagOccurrences {
		// The arguments from start to end are those between this flag and the next.
		offset := a.positionalCount - len(args)
		start, end := occurrence.argIndex-offset, len(args)
		if i+1 < len(a.flagOccurrences) {
			end = a.flagOccurrences[i+1].argIndex - offset
		}
		if start < 0 || start >= end {
			continue
		}
		consumedCount := 0
		switch {
		case occurrence.flag.Name == "file":
			consumedCount, err = countExpandedPaths(args[start:end])
			material.Files = append(material.Files, args[start:start+consumedCount]...)
		case occurrence.flag.Name == "diff" && material.DiffBase == "" && isDiffBase(args, start):
			consumedCount, material.DiffBase = 1, args[start]
		}
		if err != nil {
			return nil, err
		}
		for index := range consumedCount {
			isConsumed[start+index] = true
		}
	}
	for i, arg := range args {
		if !isConsumed[i] {
			words = append(words, arg)
		}
	}
	return words, nil
}

// countExpandedPaths counts the existing paths at the start of args.
func countExpandedPaths(args []string) (int, error) {
	count := 0
	for count < len(args) && workspace.PathExists(args[count]) {
		count++
	}
	// In `--file a.go test this code`, "test" may be a directory or the first word of an unquoted question.
	if count > 0 && count < len(args) && isSingleWord(args[count]) && !strings.ContainsAny(args[count-1], `./\`) &&
		!strings.HasSuffix(args[count], "?") {
		return 0, run.Invalid("%q may be a path for --file or a word of the question; quote the question",
			args[count-1])
	}
	return count, nil
}

// isDiffBase reports whether the argument that follows --diff is its REF, and not part of the question.
func isDiffBase(args []string, index int) bool {
	if len(args) < 2 || args[index] == stdinArgument || !isSingleWord(args[index]) {
		return false
	}
	// Next to a quoted question, a single word is treated as a revision, so that a typo is reported.
	isQuestionQuoted := slices.ContainsFunc(args, isQuotedQuestion) && !isQuotedQuestion(args[index])
	return isQuestionQuoted && (index > 0 || len(args) == 2) || attachments.IsRevision(context.Background(), ".",
		args[index])
}

// checkUnattachedPaths rejects `council "Refactor?" pkg/*.go`, which would send the names without the content.
func checkUnattachedPaths(words []string) error {
	if len(words) < 2 || !isQuotedQuestion(words[0]) {
		return nil
	}
	if slices.ContainsFunc(words[1:], func(word string) bool { return !workspace.PathExists(word) }) {
		return nil
	}
	return run.Invalid("%q follows the question, and would not be attached; put --file before it",
		text.TruncateLine(words[1], 200))
}

func isSingleWord(arg string) bool { return !strings.ContainsFunc(arg, unicode.IsSpace) }

func isQuotedQuestion(arg string) bool { return !isSingleWord(arg) || strings.HasSuffix(arg, "?") }
