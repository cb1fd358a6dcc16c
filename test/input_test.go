package test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments/document/documenttest"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func listInputNames(envelope run.Envelope) (names []string) {
	for _, input := range envelope.Inputs {
		names = append(names, input.Name)
	}
	return names
}

// runShell runs a script in which $0 is conclave.
func runShell(env *harness.TestEnv, script string) harness.CommandResult {
	skipUnlessInstalled(env.T, "sh")
	return env.StartProcess("", "sh", "-c", script, env.Binary).WaitForExit()
}

func TestAttachmentArguments(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.commitFiles("pkg/a.go", "package a\n", "pkg/b.go", "package b\n", "docs/note.md", "note\n")
	r.runGit("checkout", "-qb", "feature")
	r.commitFiles("pkg/c.go", "package c\n")
	r.WriteFile("pkg/a.go", "package renamed\n")
	allFiles := []string{"pkg/a.go", "pkg/b.go", "pkg/c.go"}

	for arguments, expected := range map[string][]string{
		`"Refactor?" --file pkg/*.go`:    allFiles,
		`--file pkg/*.go "Refactor?"`:    allFiles,
		`"Refactor?" --file '**/*.go'`:   allFiles,
		`"Refactor?" --diff`:             {"uncommitted.diff"},
		`--diff "Refactor?"`:             {"uncommitted.diff"},
		`"Refactor?" --diff=main`:        {"since-main.diff"},
		`"Refactor?" --diff main`:        {"since-main.diff"},
		`"Refactor?" <docs/note.md`:      {"stdin"},
		`"Refactor?" --file - <pkg/a.go`: {"stdin"},
	} {
		envelope := runShell(r.TestEnv, `"$0" council --fast --json `+arguments).RequireSuccess().DecodeEnvelope()
		assert.Equal(t, "Refactor?", envelope.Title, arguments)
		assert.Equal(t, expected, listInputNames(envelope), arguments)
	}

	callCount := len(r.GetCalls())
	r.WriteFile("legacy.txt", "M\xF3vil: 612345678\n")
	for arguments, expected := range map[string]string{
		`council "Refactor?" pkg/*.go`:                                                      "put --file before it",
		`council --file pkg/a.go docs need more work`:                                       "quote the question",
		`council "Refactor?" --diff mian`:                                                   "mian",
		`council "Refactor?" --file legacy.txt`:                                             "legacy.txt: invalid UTF-8",
		`council "Refactor?" <legacy.txt`:                                                   "stdin: invalid UTF-8",
		`council "Refactor?" --context "$(cat legacy.txt)"`:                                 "invalid UTF-8",
		`council "Refactor?" --context - </dev/null`:                                        "standard input is empty",
		`council - --file - <pkg/a.go`:                                                      "both the question and an attachment",
		`council "Refactor?" --max-cost 1 --max-cost 2`:                                     "--max-cost takes one value",
		`runs --status failed --status running`:                                             "--status takes one value",
		`council "Refactor?" --effort extreme`:                                              "unknown effort",
		`spec-review </dev/null`:                                                            "the specification is empty",
		`evaluate "Which?" --option A --option B --criterion Cost=30 --criterion Speed=60%`: "mix a number and a percentage",
	} {
		assert.Contains(t, runShell(r.TestEnv, `"$0" `+arguments).RequireExit(2).Stderr, expected, arguments)
	}
	assert.Len(t, r.GetCalls(), callCount)
}

func TestDocumentTextIsSentToModels(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	scannedPage := documenttest.Page{Content: documenttest.ImageContent}
	env.WriteFile("plan.pdf", string(documenttest.BuildPDF(documenttest.NewTextPage("Budget is 40"), scannedPage)))
	env.WriteFile(
		"spec.docx",
		string(documenttest.BuildDOCX(t, documenttest.FormatParagraph("Retention is 30 days"), nil)),
	)
	env.WriteFile(leakedToken+".txt", "notes")

	envelope := env.RunJSON(0, "spec-review", "--file", ".", "--area", "keys such as "+otherToken, "--area", "cost")
	assert.Contains(t, envelope.Warnings, "Not read in plan.pdf: 1 page without a text layer (page 2).")
	require.NotEmpty(t, env.GetCalls())
	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "Budget is 40")
		assert.Contains(t, call.Prompt, "Retention is 30 days")
		assert.NotContains(t, call.Prompt, leakedToken)
		assert.NotContains(t, call.Prompt, otherToken)
	}
	requireNotStored(env, leakedToken, otherToken)
}

func TestPipedInput(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	expected := []run.Input{{Name: "stdin", Bytes: len("piped\n")}}
	for _, script := range []string{
		`echo piped | "$0" council "Safe?" --fast --json`,
		`echo piped | "$0" council "Safe?" --fast --json --context -`,
		`(sleep 4; echo piped) | "$0" council "Safe?" --fast --json`,
	} {
		assert.Equal(t, expected, runShell(env, script).RequireSuccess().DecodeEnvelope().Inputs, script)
	}

	env.WriteFile("list.txt", "first\nsecond\n")
	loop := runShell(env, `while read word; do "$0" council "$word" --estimate; done <list.txt`).RequireSuccess()
	assert.Equal(t, 2, strings.Count(loop.Stdout, "Nothing was sent"), "the loop keeps its input")
}

func TestOpenStandardInput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the test needs Unix pipes")
	}
	env := newScriptedEnv(t, nil, "openai")
	for _, isWrittenLate := range []bool{false, true} {
		var stderr strings.Builder
		command := exec.CommandContext(env.NewContext(), env.Binary, "council", "Safe?", "--fast")
		command.Dir, command.Env, command.Stderr = env.Dir, env.Env, &stderr
		stdin, err := command.StdinPipe()
		require.NoError(t, err)
		env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
			if isWrittenLate {
				_, _ = stdin.Write([]byte("late")) // A failed write shows in the exit code.
			}
			return fakeprovider.Response{}
		})
		err = command.Run()
		assert.Contains(t, stderr.String(), "Standard input had no data")
		if isWrittenLate {
			assert.Equal(t, 3, command.ProcessState.ExitCode())
			assert.Contains(t, stderr.String(), "the run did not read it")
		} else {
			assert.NoError(t, err, stderr.String())
		}
	}
}
