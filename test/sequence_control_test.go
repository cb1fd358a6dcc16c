package test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

// countStarts is a command that appends a line to the file "starts", then runs script.
func countStarts(script string) string { return `run: [sh, -c, 'echo >> starts; ` + script + `']` }

func (r repository) readStartCount() int {
	content, _ := os.ReadFile(filepath.Join(r.Dir, "starts")) // A missing file means no start.
	return len(content)
}

func decodeCommandOutput[T run.CommandOutput | []run.CommandOutput](t *testing.T, step run.StepResult) (output T) {
	require.NoError(t, json.Unmarshal(step.Data, &output), step.Error)
	return output
}

func TestSequenceConditionsAndLoops(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)
	r.WriteFile("list.txt", "a b\n$(touch injected)\n")

	result := r.runSequence(0,
		`name: read-list, run: [cat, list.txt]`,
		`name: each, forEach: '${{ split(trim(steps.read-list.data.stdout), "\n") }}', `+
			`run: [echo, "${{ item }}", 1.10]`,
		`name: never, if: "${{ len(steps.each.data) > 2 }}", run: [touch, never]`,
		`name: reader, run: [echo, "${{ steps.never.data.stdout }}"]`,
		`name: condition-reader, if: "${{ steps.never.data.exitCode == 0 }}", run: [touch, never]`,
		`name: otherwise, if: '${{ steps.never.status == "skipped" }}', `+
			`run: [echo, "${{ steps.each.data.0.exitCode }}"]`,
		`name: empty, forEach: [], run: [touch, never]`)

	var statuses []run.Status
	for _, step := range result.Steps {
		statuses = append(statuses, step.Status)
	}
	assert.Equal(t, []run.Status{run.Completed, run.Completed, run.Skipped, run.Skipped, run.Skipped, run.Completed,
		run.Completed}, statuses)
	echoes := decodeCommandOutput[[]run.CommandOutput](t, result.Steps[1])
	assert.Equal(t, []string{"a b 1.10\n", "$(touch injected) 1.10\n"}, []string{*echoes[0].Stdout, *echoes[1].Stdout})
	assert.JSONEq(t, "[]", string(result.Steps[6].Data))
	assert.NoFileExists(t, filepath.Join(r.Dir, "never"))
	assert.NoFileExists(t, filepath.Join(r.Dir, "injected"))
}

func TestSequenceRefusesInvalidControlFields(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)
	for step, expected := range map[string]struct {
		exitCode int
		message  string
	}{
		`run: make lint`:                                   {2, "run must be a list"},
		`run: ["${{ project }}/lint"]`:                     {2, "cannot be a reference"},
		`run: [env, bash, -ec, "ls ${{ project }}"]`:       {2, "would run as code"},
		`run: [true], retries: 1`:                          {2, "apply only to a tool"},
		`run: [echo, "${{ item }}"]`:                       {2, "requires forEach"},
		`run: [true], if: "${{ 1 + }}"`:                    {2, "if: unexpected token"},
		`run: [true], if: "${{ steps.b.data.ok }}"`:        {2, `unknown step "b"`},
		`run: [echo, ` + leakedToken + `]`:                 {2, "contain a secret"},
		`strategy: govern, params: {question: Why}`:        {2, "valid fields: userRequest"},
		`run: [true], if: "${{ project }}"`:                {3, "if: expected true or false"},
		`run: [true], forEach: "${{ 1 }}"`:                 {3, "forEach: expected a list, got 1"},
		`run: [true], forEach: "${{ 1..1001 }}"`:           {3, "1001 items; the limit is 1000"},
		`run: [no-such-program]`:                           {3, "no-such-program is not on PATH"},
		`run: [echo, "${{ item }}"], forEach: [--version]`: {3, "as an option"},
	} {
		output := r.RunWithStdin(buildSequenceYAML("name: a, "+step), "sequence", "-").RequireExit(expected.exitCode)
		assert.Contains(t, output.Stdout+output.Stderr, expected.message, step)
	}
}

func TestRunStepGatesAndMasks(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t, "openai")
	key := r.Getenv("OPENAI_API_KEY")
	r.WriteFile("secrets.txt", key+" "+leakedToken)

	result := r.runSequence(1,
		`name: lint, run: [sh, -c, 'echo problem >&2; exit 4']`,
		`name: deploy, dependsOn: [lint], `+countStarts(""),
		`name: advisory, advisory: true, run: [sh, -c, 'exit 5']`,
		`name: environment, run: [env]`,
		`name: secrets, run: [cat, secrets.txt]`,
		`name: large, run: [sh, -c, 'yes line | head -c 3000000']`,
		`name: slow, timeout: 100ms, run: [sleep, 600]`)

	assert.Equal(t, run.CommandOutput{ExitCode: 4, Stdout: new(""), Stderr: new("problem\n")},
		decodeCommandOutput[run.CommandOutput](t, result.Steps[0]))
	assert.Zero(t, r.readStartCount())
	assert.True(t, result.Steps[2].Success)
	assert.Contains(t, string(result.Steps[3].Data), "PATH=")
	assert.NotContains(t, string(result.Steps[3].Data), "OPENAI_API_KEY")
	assert.Empty(t, slices.Concat(r.SearchHomeFiles(key), r.SearchHomeFiles(leakedToken)))
	large := decodeCommandOutput[run.CommandOutput](t, result.Steps[5])
	assert.Nil(t, large.Stdout)
	assert.InDelta(t, 1<<20, len(large.TruncatedStdout), 10)
	assert.Contains(t, result.Steps[6].Error, "timeout of 100ms")
}

func TestRunStepMasksOnlyCredentialVariables(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := repository{newRepository(t).WithEnv("BRANCH=release/1.2.3", "DEPLOY_TOKEN=correct-horse")}
	r.Run("trust").RequireSuccess()

	result := r.runSequence(3,
		`name: branch, run: [printenv, BRANCH]`,
		`name: gate, if: '${{ steps.branch.data.stdout startsWith "release/" }}', `+
			`run: [sh, -c, 'printf %s "$1"', sh, "${{ steps.branch.data.stdout }}"]`,
		`name: token, run: [printenv, DEPLOY_TOKEN]`,
		`name: writer, run: [echo, "${{ steps.token.data.stdout }}"]`)

	assert.Equal(t, new("release/1.2.3\n"), decodeCommandOutput[run.CommandOutput](t, result.Steps[1]).Stdout)
	assert.Contains(t, result.Steps[3].Error, "contains a masked secret")
	assert.Empty(t, r.SearchHomeFiles("correct-horse"))
}

func TestApprovalThatShowsSkippedStepIsAsked(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)

	waiting := r.runSequence(4,
		`name: scan, if: false, run: [echo]`,
		`name: ask, approval: "Deploy?", params: {report: "${{ steps.scan.data.stdout }}"}`,
		`name: deploy, dependsOn: [ask], `+countStarts(""))

	assert.Zero(t, r.readStartCount())
	assert.Contains(t, r.Run("reviews").RequireSuccess().Stdout, "step scan was skipped")
	r.Run("approve", waiting.RunID, "--yes").RequireSuccess()
	r.RunJSON(0, "show", waiting.RunID, "--wait")
	assert.Equal(t, 1, r.readStartCount())
}

func TestRunStepComesOnlyFromUserOrTrustedConfig(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)
	r.WriteFile(".conclave.yaml", "sequences:\n  lint:\n    steps:\n      - {name: a, "+countStarts("")+"}\n")

	refused := r.NewMCPClient().Call("run_sequence", map[string]any{"unconfined": true,
		"steps": []any{map[string]any{"name": "a", "run": []string{"touch", "starts"}}}})
	assert.True(t, refused.IsError)
	refused = r.NewMCPClient().Call("run_sequence", map[string]any{
		"steps": []any{map[string]any{"name": "a", "run": []string{"touch", "starts"}}}})
	assert.Contains(t, refused.Text, "run is allowed only")
	r.Run("check", "lint").RequireExit(2)
	assert.NoFileExists(t, filepath.Join(r.Dir, "starts"))

	r.Run("trust").RequireSuccess()
	r.Run("check", "lint").RequireSuccess()
	assert.Equal(t, 1, r.readStartCount())
}

func TestMCPCallerCannotStartUsersPrograms(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)
	r.WriteConfig("sequences:\n  lint:\n    steps:\n      - {name: a, " + countStarts("") + "}\n")
	failed := r.runSequence(3, `name: deploy, run: [./deploy.sh]`)

	retried := r.NewMCPClient().Call("retry_run", map[string]any{"runId": failed.RunID})
	saved := r.NewMCPClient().Call("run_workflow", map[string]any{"workflow": "lint"})

	assert.Contains(t, retried.Text, "only the user can retry it")
	assert.Contains(t, saved.Text, "only in a trusted project")
	assert.Zero(t, r.readStartCount())
	r.Run("check", "lint").RequireSuccess()
	r.Run("trust").RequireSuccess()
	assert.False(t, r.NewMCPClient().Call("run_workflow", map[string]any{"workflow": "lint"}).IsError)
	assert.Equal(t, 2, r.readStartCount())
}

func TestRunStepIsNotRepeatedAfterEngineKill(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "sh")
	r := newRepository(t)
	// If the program outlives the engine, its loop ends when the test's directory is removed.
	r.WriteFile("steps.yaml", buildSequenceYAML(
		"name: deploy, forEach: [a, b], maxParallel: 1, "+
			countStarts(`[ -e killed ] || while [ -e steps.yaml ]; do sleep 0.1; done`)))
	r.Run("sequence", "steps.yaml", "--id", "deploy", "--detach").RequireSuccess()
	r.waitForFile("starts")

	r.KillEngine()
	r.WriteFile("killed", "")
	failed := r.RunJSON(3, "show", "deploy", "--wait")
	retried := r.RunJSON(3, "retry", "deploy")

	assert.Contains(t, failed.Error, "1 of 2 items did not succeed: a: ")
	assert.Contains(t, retried.Error, "The program may have run")
	assert.Equal(t, 2, r.readStartCount())

	r.Run("delete", "deploy").RequireSuccess()
	r.Run("sequence", "steps.yaml", "--id", "deploy").RequireSuccess()
	assert.Equal(t, 4, r.readStartCount())
}

func TestForEachKeepsEveryFinding(t *testing.T) {
	t.Parallel()
	const fileCount = 40
	r := newRepository(t)
	for i := range fileCount {
		r.WriteFile(fmt.Sprintf("src/file%d.ts", i),
			strings.Repeat(strings.Replace(buggyScript, "export function pick", "function pick", 1), 30))
	}

	result := r.runSequence(1,
		`name: review, forEach: "${{ files }}", mcp: smart-reviewer, tool: review_file, `+
			`params: {filePath: "${{ item }}"}`,
		`name: after, dependsOn: [review], run: [git, version]`)

	var reviews []struct{ File string }
	require.NoError(t, json.Unmarshal(result.Steps[0].Data, &reviews))
	assert.Len(t, reviews, fileCount)
	blockingCount := len(slices.DeleteFunc(result.Findings, func(f run.Finding) bool { return !f.Blocking }))
	assert.GreaterOrEqual(t, blockingCount, 30*fileCount)
	assert.Equal(t, blockingCount, result.Steps[0].Blocking)
	assert.Equal(t, run.Skipped, result.Steps[1].Status)
}

func TestGovernStepIsReviewedThroughItsSequence(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	request := "Write a release note. " + strings.Repeat("Keep it short. ", 4000) + "The end."
	r.WriteFile("steps.yaml", buildSequenceYAML(
		`name: note, strategy: govern, params: {requiresHumanApproval: true, userRequest: "`+request+`"}`,
		`name: print, run: [git, hash-object, steps.yaml], if: '${{ steps.note.data.output.content != "" }}'`))

	for decision, expected := range map[string]run.Status{"approve": run.Completed, "reject": run.Rejected} {
		waiting := r.RunJSON(4, "sequence", "steps.yaml", "--id", decision)
		require.NotEmpty(t, waiting.Review().RunID)
		assert.Contains(t, r.Run("reviews").RequireSuccess().Stdout, decision)
		loaded, err := r.NewClient().LoadReviews(r.NewContext(), waiting)
		require.NoError(t, err)
		assert.Len(t, loaded.Review().Exhibits[0].Text, len(request))

		raised, err := r.NewClient().Decide(r.NewContext(), decision,
			run.Decision{Decision: run.Approve, MaxCost: new(99.0)})
		require.NoError(t, err)
		assert.Contains(t, raised.Message, "cannot change the cost limit")
		outcome, err := r.NewClient().Decide(r.NewContext(), decision, run.Decision{Decision: run.Ruling(decision)})
		require.NoError(t, err)
		assert.Equal(t, decision, outcome.Run.RunID)
		assert.Nil(t, outcome.Run.Review())
		envelope := r.Run("show", decision, "--wait", "--json").DecodeEnvelope()

		assert.Equal(t, expected, envelope.Status, envelope.Error)
		assert.Positive(t, envelope.Usage.Calls)
	}
}

func TestGovernStepStaysWithinSequenceBudget(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteFile("steps.yaml", buildSequenceYAML(`name: note, strategy: govern, params: {userRequest: Write a note.}`))

	failed := r.RunJSON(3, "sequence", "steps.yaml", "--id", "note", "--max-cost", "0.01")
	retried := r.RunJSON(0, "retry", "note", "--max-cost", "5")

	assert.Contains(t, failed.Error, "retry with --max-cost")
	assert.LessOrEqual(t, failed.Usage.KnownCostUSD, 0.01)
	assert.Len(t, r.GetCalls(), retried.Usage.Calls)
}

func TestVoteStepDecidesCondition(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai", "anthropic", "google")

	result := r.runSequence(0,
		`name: vote, strategy: vote, forEach: [one, two], `+
			`params: {question: "Ship ${{ item }}?", options: [ship, hold], majority: true}`,
		`name: ship, if: '${{ all(steps.vote.data, .winner != "") }}', run: [git, version]`)

	assert.Equal(t, run.Completed, result.Steps[1].Status)
	assert.NotEqual(t, result.Steps[0].Items[0].RunID, result.Steps[0].Items[1].RunID)
}

func TestCodeReviewStepGatesSequence(t *testing.T) {
	t.Parallel()
	env, _ := newCodeReviewEnv(t)
	// A question of this size is stored outside the history.
	question := strings.Repeat("Check the loops. ", 2000) + "Check the last line."

	result := repository{env}.runSequence(1,
		`name: review, strategy: code-review, params: {failOn: high, base: HEAD, question: "`+question+`"}`,
		`name: merge, dependsOn: [review], run: [git, version]`,
		`name: plain, strategy: code-review`)

	assert.Equal(t, run.Rejected, result.Steps[0].Status, result.Steps[0].Error)
	assert.Equal(t, run.Skipped, result.Steps[1].Status)
	assert.Contains(t, string(result.Steps[2].Data), offByOneBug.Title)
	assert.True(t, slices.ContainsFunc(env.GetCalls(finderSchema),
		func(call fakeprovider.Call) bool { return strings.Contains(call.Prompt, "Check the last line.") }))
}

func TestPageShowsItemsAndAnswersGovernStep(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	page := newWebClient(r.TestEnv)
	r.WriteFile("steps.yaml", buildSequenceYAML(`name: note, strategy: govern, forEach: [Linux], `+
		`params: {requiresHumanApproval: true, userRequest: "Write the note for ${{ item }}."}`))
	waiting := r.RunJSON(4, "sequence", "steps.yaml")
	address := "/runs/" + waiting.RunID
	assert.Contains(t, page.get(address).Text, "Write the note for")
	assert.Contains(t, page.get(address).Text, "note[0]")
	assert.Contains(t, page.get(address).Text, "Waiting</span><strong>note</strong>")

	page.post(address+"/review", "reviewId", waiting.Review().ID, "decision", "approve")

	result := decodePipelineRun(t, r.RunJSON(0, "show", waiting.RunID, "--wait"))
	rendered := page.get(address).Text
	assert.Contains(t, rendered, "1 item")
	assert.Contains(t, rendered, "Linux")
	assert.Contains(t, page.get("/runs/"+url.PathEscape(result.Steps[0].Items[0].RunID)).Text, "Completed")
}
