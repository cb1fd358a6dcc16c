//go:build live

package clients

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// shell is a test environment with the variables that `conclave env` exports.
type shell struct {
	*harness.TestEnv
	program string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	program, env := findTemporalCLI(t), harness.New(t, "openai")
	variables := env.StartProcess(
		"",
		"sh",
		"-c",
		`eval "$("$0" env)"; env | grep ^TEMPORAL_`,
		env.Binary,
	).WaitForExit().RequireSuccess().Stdout
	return shell{env.WithEnv(strings.Split(strings.TrimSpace(variables), "\n")...), program}
}

func (s shell) runWorkflowCommand(args ...string) harness.CommandResult {
	return s.StartProcess("", s.program, append([]string{"workflow"}, args...)...).WaitForExit()
}

func (s shell) runWorkflowJSON(args ...string) gjson.Result {
	s.T.Helper()
	return gjson.Parse(s.runWorkflowCommand(append(args, "--output", "json")...).RequireSuccess().Stdout)
}

func (s shell) startWorkflow(kind run.Kind, id, input string) {
	s.runWorkflowCommand(
		"start",
		"--type",
		kind.WorkflowType(),
		"--task-queue",
		run.TaskQueue,
		"--workflow-id",
		id,
		"--input",
		input,
	).RequireSuccess()
}

func (s shell) queryState(id string) gjson.Result {
	return s.runWorkflowJSON("query", "--workflow-id", id, "--name", run.QueryState).Get("queryResult.0")
}

func TestTemporalCLIRunsEachStrategy(t *testing.T) {
	s := newShell(t)
	gitrepo.New(t, s.Dir).WriteFiles(map[string]string{"app.py": "def add(a, b):\n    return a + b\n"})
	for _, kind := range run.Strategies() {
		unblock := make(chan struct{})
		s.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{BlockUntil: unblock} })
		id, input := "my-"+string(kind), fmt.Sprintf(`{"question":%q}`, question)
		if kind == run.Evaluate || kind == run.Vote {
			input = fmt.Sprintf(`{"question":%q,"options":["Yes","No"]}`, question)
		}

		s.startWorkflow(kind, id, input)

		state := s.queryState(id)
		assert.Equal(t, []string{string(kind), "running"}, []string{state.Get("kind").Str, state.Get("status").Str})
		s.WaitUntil(
			"the listing",
			func() bool { return strings.Contains(s.runWorkflowCommand("list").RequireSuccess().Stdout, id) },
		)
		close(unblock)
		assert.Equal(t, "completed", s.runWorkflowJSON("result", "--workflow-id", id).Get("result.status").Str)
		assert.Contains(
			t,
			s.runWorkflowCommand("show", "--workflow-id", id).RequireSuccess().Stdout,
			"WorkflowExecutionCompleted",
		)
		if envelope := s.RunJSON(0, "show", id); kind == run.CodeReview {
			assert.Contains(t, harness.DecodeResult[run.CodeReviewResult](t, envelope).Summary, "Reviewed 1 of 1")
		} else {
			assert.Equal(t, question, envelope.Title)
		}
	}

	s.startWorkflow(run.Evaluate, "no-options", fmt.Sprintf(`{"question":%q}`, question))
	assert.Contains(t, s.RunJSON(3, "show", "no-options", "--wait").Error, "two options")
}

func TestTemporalCLIApprovesReview(t *testing.T) {
	s := newShell(t)
	s.startWorkflow(run.Governance, "governed", `{"userRequest":"Write a release note.","requiresHumanApproval":true}`)

	s.sendApproval("governed")

	finalResult := s.runWorkflowJSON("result", "--workflow-id", "governed").Get("result")
	assert.NotEmpty(t, finalResult.Get("result.output.content").Str)
	assert.Equal(t, run.EventApproved, finalResult.Get(`audit.#(actor=="on-call").event`).Str)
}

func TestTemporalCLIRunsDocumentedInputs(t *testing.T) {
	s := newShell(t)
	gitrepo.New(t, s.Dir).WriteFiles(map[string]string{"app.py": "def add(a, b):\n    return a + b\n"})
	page, err := os.ReadFile("../../docs/temporal.md")
	require.NoError(t, err)
	for _, kind := range run.Kinds() {
		row := regexp.MustCompile("`" + kind.WorkflowType() + "`[^|\n]*\\| `(.*?)`").FindSubmatch(page)
		require.NotNil(t, row, "docs/temporal.md has no input for %s", kind)
		s.startWorkflow(kind, string(kind), string(row[1]))
	}

	for _, kind := range run.Kinds() {
		envelope := s.Run("show", string(kind), "--wait", "--json").DecodeEnvelope()
		if kind == run.Sequence || kind == run.ToolApproval {
			assert.NotNil(t, envelope.Review(), "%s: %s", kind, envelope.Error)
		} else {
			assert.Equal(t, run.Completed, envelope.Status, "%s: %s", kind, envelope.Error)
		}
	}
}

func (s shell) sendApproval(id string) {
	s.RunJSON(4, "show", id, "--wait")
	review := s.queryState(id).Get("waitingFor.review.reviewId").Str
	require.NotEmpty(s.T, review)
	s.runWorkflowCommand("signal", "--workflow-id", id, "--name", run.SignalReview,
		"--input", fmt.Sprintf(`{"reviewId":%q,"decision":"approve","reviewer":"on-call"}`, review)).RequireSuccess()
}

func TestTemporalCLIApprovesHeldCall(t *testing.T) {
	s := newShell(t)
	// The command is data: nothing runs it.
	event := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"session","cwd":%q,"tool_name":"Bash",`+
		`"tool_input":{"command":"git push --force origin main"}}`, s.Dir)
	runHook := func(wait string) string {
		return s.RunWithStdin(event, "guard", "hook", "claude-code", "--wait", wait).RequireSuccess().Stdout
	}
	id := regexp.MustCompile(`tool-approval-[\w-]+`).FindString(runHook("0s"))
	require.NotEmpty(t, id)

	s.sendApproval(id)

	assert.Empty(t, runHook("1m"), "the hook denied the approved call")
	result := s.runWorkflowJSON("result", "--workflow-id", id).Get("result.result")
	assert.Equal(t, []string{"used", "on-call"}, []string{result.Get("state").Str, result.Get("reviewers.0").Str})
	assert.Contains(t, runHook("0s"), "deny")
}

func TestTemporalCLIHoldsOwnCall(t *testing.T) {
	s := newShell(t)
	s.startWorkflow(run.ToolApproval, "held", `{"call":{"agent":"deployer","directory":"/srv/app","tool":"Bash",`+
		`"input":"make deploy","matches":[{"rule":"deploy","severity":"high","reason":"It changes production."}]}}`)
	s.sendApproval("held")
	s.WaitUntil("the approval", func() bool { return s.queryState("held").Get("result.state").Str == "approved" })

	s.runWorkflowCommand("signal", "--workflow-id", "held", "--name", run.SignalClaim, "--input", `{"nonce":"first"}`).
		RequireSuccess()

	assert.Equal(t, "first", s.runWorkflowJSON("result", "--workflow-id", "held").Get("result.result.claim.nonce").Str)
}

func TestTemporalCLIRequiresToken(t *testing.T) {
	s := newShell(t)
	for _, key := range []string{"", "another"} {
		result := shell{s.WithEnv("TEMPORAL_API_KEY=" + key), s.program}.runWorkflowCommand("list")
		assert.NotZero(t, result.ExitCode)
		assert.Contains(t, strings.ToLower(result.Stderr), "unauthorized")
	}
}

func TestExportedEnvKeepsLocalMode(t *testing.T) {
	s := newShell(t)
	assertLocal := func() {
		key := s.Models.Key("openai") + "-of-this-command"
		s.WithEnv("OPENAI_API_KEY="+key).RunJSON(0, "council", question, "--fast")
		assert.Equal(t, key, s.GetCalls()[len(s.GetCalls())-1].Key, "a cluster's worker would use its own key")
		assert.False(t, gjson.Get(s.Run("status", "--json").RequireSuccess().Stdout, "cluster").Exists())
	}
	assertLocal()
	s.Run("stop").RequireSuccess()
	assertLocal()
	s.runWorkflowCommand("list").RequireSuccess()
}
