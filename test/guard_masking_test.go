package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func TestGuardMasksCredentialArguments(t *testing.T) {
	t.Parallel()
	// No pattern matches this password, so only its position identifies it.
	const password = "plum" + "tree"
	const command = "twine upload -p " + password + ` "$(ls dist)"`
	const maskedCommand = `twine upload -p [secret:command-password] "$(ls dist)"`
	notifications := make(chan string, 16)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		notifications <- string(body)
	}))
	t.Cleanup(webhook.Close)
	env, c := harness.New(t), claudeContract
	env.WriteConfig("governance: {webhook: '" + webhook.URL + "'}")

	reason := c.requireDenial(t, c.runShellHook(env, command))
	id := regexp.MustCompile(`tool-approval-[\w-]+`).FindString(reason)
	envelope, page := env.RunJSON(4, "show", id), newWebClient(env)
	assert.Equal(t, maskedCommand, envelope.Title)
	assert.Contains(t, envelope.Review().Brief, maskedCommand)
	env.WaitUntil("the webhook to receive a notification", func() bool { return len(notifications) > 0 })
	for name, output := range map[string]string{
		"denial":            reason,
		"guard test":        env.Run("guard", "test", command).Stdout,
		"guard test --json": env.Run("guard", "test", "--json", command).Stdout,
		"show --json":       env.Run("show", id, "--json").Stdout,
		"reviews --json":    env.Run("reviews", "--json").Stdout,
		"runs":              env.Run("runs").Stdout,
		"run page":          page.get("/runs/" + id).Text,
		"inbox page":        page.get("/reviews").Text,
		"notification":      <-notifications,
	} {
		assert.NotEmpty(t, output, name)
		assert.NotContains(t, output, password, name)
	}

	env.Run("approve", id, "--yes").RequireSuccess()
	otherID := holdCall(t, env, strings.Replace(command, password, password+"2", 1))
	assert.NotEqual(t, id, otherID, "a call with another password must not use the approval")
	c.requirePassthrough(t, c.runShellHook(env, command))

	env.Run("approve", otherID, "--yes", "--for-session").RequireSuccess()
	result := harness.DecodeResult[run.ToolApprovalResult](t, env.RunJSON(0, "show", otherID, "--wait"))
	c.requirePassthrough(t, c.runShellHook(env, command))
	assert.Contains(t, env.Run("show", result.AllowanceRunIDs[0]).Stdout, "twine upload -p")

	approval, err := env.NewClient().RequestToolApproval(env.NewContext(), run.ToolApprovalRequest{Call: run.HeldCall{
		Agent: "Test agent", Directory: env.Dir, Tool: "Bash", Input: command,
		Matches: []run.RuleMatch{{Rule: "publish", Severity: run.High, Detail: command}},
	}}, starter.ToolApprovalOptions{})
	require.NoError(t, err)
	assert.Equal(t, maskedCommand, approval.Result.Call.Input)

	assert.NotEmpty(t, env.SearchHomeFiles("twine upload -p"))
	assert.Empty(t, env.SearchHomeFiles(password), "the history and the logs must not contain the password")
}
