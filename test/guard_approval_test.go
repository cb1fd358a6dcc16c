package test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const forcePush = "git push --force git@203.0.113.7:a/b.git main"

// holdCall runs Claude Code's hook on a command that must be held, and returns the run's id.
func holdCall(t *testing.T, env *harness.TestEnv, command string) string {
	t.Helper()
	reason := claudeContract.requireDenial(t, claudeContract.runShellHook(env, command))
	require.Contains(t, reason, "the review stays open")
	return regexp.MustCompile(`tool-approval-[\w-]+`).FindString(reason)
}

func TestGuardApprovalIsExactAndSingleUse(t *testing.T) {
	t.Parallel()
	env, c := harness.New(t), claudeContract
	id := holdCall(t, env, forcePush)
	brief := env.RunJSON(4, "show", id).Review().Brief
	for _, expected := range []string{forcePush, env.Dir, "Claude Code", "git-force-push"} {
		assert.Contains(t, brief, expected)
	}

	env.KillEngine()
	assert.Equal(t, id, holdCall(t, env, forcePush))
	env.Run("approve", id, "--yes").RequireSuccess()
	env.KillEngine()

	assert.NotEqual(t, id, holdCall(t, env, forcePush+" --tags"))
	otherSession, otherDirectory := c, *env
	otherSession.fields, otherDirectory.Dir = map[string]any{"session_id": "session-2"}, t.TempDir()
	c.requireDenial(t, otherSession.runShellHook(env, forcePush))
	c.requireDenial(t, c.runShellHook(&otherDirectory, forcePush))

	var retries []*harness.Process
	for range 4 {
		retries = append(retries, c.startShellHook(env, forcePush, "0s"))
	}
	allowedCount := 0
	for _, retry := range retries {
		if result := retry.WaitForExit().RequireSuccess(); result.Stdout == "" {
			allowedCount++
		} else {
			assert.Contains(t, c.requireDenial(t, result), "the review stays open")
		}
	}
	assert.Equal(t, 1, allowedCount)
	assert.Equal(t, []string{run.EventOpened, run.EventApproved, run.EventApprovalUsed},
		listAuditEvents(env.RunJSON(0, "show", id)))
	stats, err := env.NewClient().Stats(env.NewContext())
	require.NoError(t, err)
	assert.Empty(t, stats.Agents)
}

func TestGuardWaitingHook(t *testing.T) {
	t.Parallel()
	env, c := harness.New(t), claudeContract

	t.Run("a Temporal signal releases it after an engine restart", func(t *testing.T) {
		id := holdCall(t, env, forcePush)
		hook := c.startShellHook(env, forcePush, "2m")
		env.KillEngine()
		decision := map[string]string{"reviewId": env.RunJSON(4, "show", id).Review().ID, "decision": "approve"}
		require.NoError(t, env.DialTemporal().Client.SignalWorkflow(env.NewContext(), id, "", run.SignalReview,
			decision))
		c.requirePassthrough(t, hook.WaitForExit())
	})

	t.Run("a rejection's comment reaches it and a later retry", func(t *testing.T) {
		id := holdCall(t, env, "npm publish")
		hook := c.startShellHook(env, "npm publish", "2m")
		env.Run("reject", id, "--comment", "Bump the version first.").RequireSuccess()
		assert.Contains(t, c.requireDenial(t, hook.WaitForExit()), "Bump the version first.")
		assert.Contains(t, c.requireDenial(t, c.runShellHook(env, "npm publish")), "Bump the version first.")
	})

	t.Run("two entries for one attempt share the approval", func(t *testing.T) {
		nativeHook, claudeHook := listHookContracts()["cursor"], listHookContracts()["cursor with claude's hook"]
		reason := nativeHook.requireDenial(t, nativeHook.runShellHook(env, forcePush))
		env.Run("approve", regexp.MustCompile(`tool-approval-[\w-]+`).FindString(reason), "--yes").RequireSuccess()
		nativeHook.requirePassthrough(t, nativeHook.runShellHook(env, forcePush))
		nativeHook.requirePassthrough(t, claudeHook.runShellHook(env, forcePush))
		nativeHook.requireDenial(t, nativeHook.runShellHook(env, forcePush))
	})

	t.Run("an expired approval opens a new review", func(t *testing.T) {
		env.WriteConfig("guard: {approvalLifetime: 1s}")
		id := holdCall(t, env, "helm uninstall api")
		env.Run("approve", id, "--yes").RequireSuccess()
		assert.Contains(t, env.RunJSON(1, "show", id, "--wait").Error, "expired")
		assert.NotEqual(t, id, holdCall(t, env, "helm uninstall api"))
	})

	t.Run("secrets are masked", func(t *testing.T) {
		token := "ghp_" + "x7Kq2Lm9Zr4Tb8Vn1Wc5" + "Yd3Hf6Js0Pg2Ue7A"
		holdCall(t, env, "NPM_TOKEN="+token+" npm publish --otp "+token)
		assert.Empty(t, env.SearchHomeFiles(token))
	})
}

func TestGuardSessionAllowance(t *testing.T) {
	t.Parallel()
	env, c := harness.New(t), claudeContract
	id := holdCall(t, env, forcePush)
	env.Run("approve", id, "--yes", "--for-session").RequireSuccess()

	c.requirePassthrough(t, c.runShellHook(env, "git push -f origin other"))
	c.requirePassthrough(t, c.runShellHook(env, forcePush))
	holdCall(t, env, forcePush+" && npm publish")
	otherSession := c
	otherSession.fields = map[string]any{"session_id": "session-2"}
	c.requireDenial(t, otherSession.runShellHook(env, forcePush))

	result := harness.DecodeResult[run.ToolApprovalResult](t, env.RunJSON(0, "show", id, "--wait"))
	require.Len(t, result.AllowanceRunIDs, 1)
	assert.Contains(t, env.Run("show", result.AllowanceRunIDs[0]).Stdout, "git push -f origin other")
	env.Run("cancel", result.AllowanceRunIDs[0])
	holdCall(t, env, forcePush)
}

func TestGuardSignedQuorum(t *testing.T) {
	t.Parallel()
	env, c := harness.New(t), claudeContract
	author, authorEntry := writeReviewerKey(env, "author")
	first, firstEntry := writeReviewerKey(env, "first")
	second, secondEntry := writeReviewerKey(env, "second")
	policy := "governance:\n  reviews: {critical: {approvals: 2, barRequester: true}}\n  reviewers:\n" +
		authorEntry + firstEntry + secondEntry
	env.WriteConfig(policy)
	assert.Contains(t, c.requireDenial(t, c.runShellHook(env, forcePush)), "must be signed")
	env.WriteConfig("signingKey: " + author + "\n" + policy)
	id := holdCall(t, env, forcePush)

	assert.Contains(t, env.Run("approve", id, "--yes").RequireExit(1).Stderr, "their own request")
	env.Run("approve", id, "--yes", "--key", first).RequireSuccess()
	assert.Equal(t, id, holdCall(t, env, forcePush))
	env.Run("approve", id, "--yes", "--key", second, "--for-session").RequireSuccess()

	c.requirePassthrough(t, c.runShellHook(env, forcePush))
	assert.NotEqual(t, id, holdCall(t, env, forcePush), "only one approver allowed the session")
}

func TestGuardTeammateAnswersOnCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	variables := getClusterVariables(t, cluster)
	developer, teammate := harness.New(t).WithEnv(variables...), harness.New(t).WithEnv(variables...)
	id := holdCall(t, developer, forcePush)
	assert.NoFileExists(t, developer.Home.DatabasePath())
	hook := claudeContract.startShellHook(developer, forcePush, "2m")

	page := newWebClient(teammate)
	teammate.WaitUntil("the inbox to list the call", func() bool {
		return strings.Contains(page.get("/reviews").Text, id)
	})
	assert.Contains(t, page.get("/").Text, id)
	reviewID := teammate.RunJSON(4, "show", id).Review().ID
	page.post("/runs/"+id+"/review", "reviewId", reviewID, "decision", "approve", "reviewer", "teammate")

	claudeContract.requirePassthrough(t, hook.WaitForExit())
	assert.Contains(t, page.get("/runs/"+id).Text, "teammate approved the call")
	assert.NotContains(t, newWebClient(teammate.WithEnv("TEMPORAL_ADDRESS=")).get("/").Text, id)
}

func TestGuardInBrowser(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	tab := newBrowserTab(t, env)
	saveScreenshot := func(name string) {
		if dir := os.Getenv("CONCLAVE_TEST_SCREENSHOTS"); dir != "" {
			tab.MustScreenshotFullPage(dir + "/" + name + ".png")
		}
	}
	const command = "echo '<b>text</b>' && terraform destroy -auto-approve"
	id := holdCall(t, env, command)
	tab.signIn().MustElementR("nav a", "Reviews").MustClick()
	link := tab.MustElementR("a.button", "Read and answer")
	saveScreenshot("inbox")
	link.MustClick()

	tab.MustElementR("#decision label", "Approve").MustClick()
	assert.Equal(t, command, tab.MustElement("#review .verbatim").MustText())
	tab.MustElement("input[name=forSession]").MustClick()
	saveScreenshot("review")
	tab.MustElement("#decision button").MustClick()
	tab.MustElementR("#result p", "allowed destroy-infrastructure for this session")
	assert.Equal(t, command, tab.MustElement("#result .verbatim").MustText())
	saveScreenshot("result")

	assert.Equal(t, run.Completed, env.RunJSON(0, "show", id, "--wait").Status)
	claudeContract.requirePassthrough(t, claudeContract.runShellHook(env, "pulumi destroy"))
}
