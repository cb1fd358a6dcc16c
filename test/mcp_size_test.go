package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

const (
	englishSentence = "The team should \"measure\" the cost first.\n"
	chineseSentence = "团队应该先衡量迁移的成本和风险。"
)

func repeatToTokenCount(tokens int, sentence string) string {
	return strings.TrimSpace(strings.Repeat(sentence, 1+100*tokens/llm.EstimateTokens(strings.Repeat(sentence, 100))))
}

// assertReplyFits counts the tokens twice, because a client may send the model both text and structured content.
func assertReplyFits(t *testing.T, reply gjson.Result) {
	t.Helper()
	assert.Less(t, 2*llm.EstimateTokens(reply.Raw), 8000)
}

// readSection reads every page of a section.
func readSection(t *testing.T, mcpClient *harness.MCPClient, id, section string) string {
	t.Helper()
	var fullContent strings.Builder
	for page := int64(1); ; page++ {
		reply := callTool(t, mcpClient, "get_run", toolArgs{"runId": id, "section": section, "page": page})
		assertReplyFits(t, reply)
		if fullContent.WriteString(reply.Get("content").String()); page >= reply.Get("pages").Int() {
			return fullContent.String()
		}
	}
}

func TestMCPTruncatesAndPaginatesOpinions(t *testing.T) {
	for name, c := range map[string]struct {
		sentence      string
		tokens, seats int
	}{
		"English": {englishSentence, 5000, 6}, "Chinese": {chineseSentence, 5000, 6}, "the widest council": {englishSentence, 2000, 20},
	} {
		t.Run(name, func(t *testing.T) {
			opinion := repeatToTokenCount(c.tokens, c.sentence)
			env := newScriptedEnv(t, responseScript{"": respondWithText(opinion)}, "openai")
			mcpClient := env.NewMCPClient()
			arguments := toolArgs{"question": question, "maxCost": 100}
			if c.seats == 20 {
				arguments["advisors"] = callTool(t, mcpClient, "list_personas", nil).Get(`personas.#.{id}`).Value()
			}

			reply := callToolAndWait(t, mcpClient, "orchestrate", arguments)

			assertReplyFits(t, reply)
			id := reply.Get("runId").Str
			stored := gjson.Parse(env.Run("show", id, "--json").RequireSuccess().Stdout).Get("result")
			require.EqualValues(t, c.seats, stored.Get("advisorResponses.#").Int())
			assert.JSONEq(t, stored.Get("synthesis").Raw, reply.Get("result.synthesis").Raw, "the synthesis is not truncated")
			assert.JSONEq(t, stored.Get("ranking").Raw, reply.Get("result.ranking").Raw)
			assert.Contains(t, reply.Get("next").Str, "advisorResponses/0")
			assert.Equal(t, opinion, readSection(t, mcpClient, id, "advisorResponses/5/opinion"))
			assert.JSONEq(t, stored.Get("advisorResponses").Raw, readSection(t, mcpClient, id, "advisorResponses"))
			assert.Contains(t, readSection(t, mcpClient, id, "transcript"), "## Recommendation")
			assertToolError(t, mcpClient, "get_run", toolArgs{"runId": id, "section": "opinions"}, "advisorResponses")
			assertToolError(t, mcpClient, "get_run", toolArgs{"runId": id, "section": "advisorResponses/99"}, "index")
			assertToolError(t, mcpClient, "get_run", toolArgs{"runId": id, "section": "synthesis", "page": 99}, "page")
		})
	}
}

func TestMCPReplySizePerRunKind(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		switch call.SchemaName {
		case "":
			return fakeprovider.Response{Text: repeatToTokenCount(3000, chineseSentence)}
		case "plan":
			return fakeprovider.Response{Text: singleStepPlan}
		}
		// Every free-text field of the default reply ends in a marker such as c3n1.
		marker := fmt.Sprintf(" c%dn", call.Index)
		return fakeprovider.Response{
			Text: strings.ReplaceAll(fakeprovider.GenerateText(call), marker, strings.Repeat(marker+"x", 20)+marker),
		}
	})
	mcpClient := env.NewMCPClient()
	var options []string
	for i := range 12 {
		options = append(options, fmt.Sprint(strings.Repeat(chineseSentence, 5), i))
	}

	for _, c := range []struct {
		tool      string
		arguments toolArgs
		section   string
	}{
		{"orchestrate", toolArgs{"strategy": "debate", "question": question, "rounds": 4}, "rounds"},
		{"orchestrate", toolArgs{"strategy": "brainstorm", "question": question}, "allIdeas"},
		{"orchestrate", toolArgs{"strategy": "evaluate", "question": question, "options": options}, "optionScores"},
		{"orchestrate", toolArgs{"strategy": "spec-review", "question": question}, "riskMatrix"},
		{"govern", toolArgs{"userRequest": benignRequest}, "output"},
	} {
		reply := callToolAndWait(t, mcpClient, c.tool, c.arguments)

		require.Equal(t, "completed", reply.Get("status").Str, reply.Raw)
		assertReplyFits(t, reply)
		id := reply.Get("runId").Str
		stored := gjson.Get(env.Run("show", id, "--json").Stdout, "result."+c.section)
		assert.JSONEq(t, stored.Raw, readSection(t, mcpClient, id, c.section))
	}
}

func TestMCPReplySizeForPipelines(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	const findingCount = 1500
	var source strings.Builder
	for i := range findingCount {
		fmt.Fprintf(
			&source,
			"export function find%d(db, req) { return db.query(`SELECT * FROM t WHERE id = ${req.query.id}`); }\n",
			i,
		)
	}
	env.WriteFile("queries.js", source.String())
	mcpClient := env.NewMCPClient()
	assert.Contains(t, callTool(t, mcpClient, "list_workflows", nil).Get("workflows.#.id").Raw, "pre-commit")

	for tool, arguments := range map[string]toolArgs{
		"run_workflow": {"workflow": "pre-commit", "files": []string{"queries.js"}},
		"run_sequence": {"steps": []toolArgs{{"name": "scan", "mcp": "security-scanner", "tool": "scan_project"}}},
	} {
		reply := callToolAndWait(t, mcpClient, tool, arguments)

		assertReplyFits(t, reply)
		assert.True(t, reply.Get("success").IsBool(), reply.Raw)
		assert.NotEmpty(t, reply.Get("steps").Array())
		assert.Contains(t, reply.Get("next").Str, "get_run")
		id := reply.Get("runId").Str
		stored := gjson.Get(env.Run("output", id).RequireSuccess().Stdout, "findings").Array()
		require.GreaterOrEqual(t, len(stored), findingCount)
		assert.JSONEq(t, stored[len(stored)-1].Raw, readSection(t, mcpClient, id, fmt.Sprint("findings/", len(stored)-1)))
	}
}
