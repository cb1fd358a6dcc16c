package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/internal/tools/spec"
)

// respondToGenerator responds to the test and doc generators' prompts for goCalc and validScript.
func respondToGenerator(call fakeprovider.Call) fakeprovider.Response {
	header, test := "import { test, expect } from 'vitest';\nimport { add } from './calc';", "test('adds', () => { expect(add(1, 2)).toBe(3); });"
	name, comment := "adds", `{"comments":[{"line":1,"text":"Adds two numbers."}]}`
	if strings.Contains(call.Prompt, "func Abs") {
		header, test = "package calc\n\nimport \"testing\"", "func TestNegative(t *testing.T) {\n\tif Abs(-2) != 2 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}"
		name, comment = "TestNegative", `{"comments":[{"line":3,"text":"Abs returns the size of n."}]}`
	}
	if strings.Contains(string(call.Schema), "comments") {
		return fakeprovider.Response{Text: "```json\n" + comment + "\n```"}
	}
	return fakeprovider.Response{Text: fmt.Sprintf(`{"header":%q,"tests":[{"name":%q,"code":%q}]}`, header, name, test)}
}

func TestDocumentedSequence(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(harness.GetRepoRoot(), "docs", "sequences.md"))
	require.NoError(t, err)
	r := newRepository(t, "openai")
	r.shareGoCache()
	r.Models.Handle(respondToGenerator)
	existingTest := buildGoTest("Abs(1) != 1")
	r.commitFiles("go.mod", goModule, "calc.go", goCalc, "calc_test.go", existingTest, "calc.ts", validScript,
		"improve.yaml", string(regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(manual)[1]))

	for file, comment := range map[string]string{"calc.go": "// Abs returns the size of n.", "calc.ts": "Adds two numbers."} {
		result := decodePipelineRun(t, r.RunJSON(0, "sequence", "improve.yaml", file))
		assert.Equal(
			t,
			[]string{"review completed", "refactor completed", "tests completed", "document completed"},
			result.listStatuses(),
		)
		assert.Equal(t, 2, result.Usage.Calls-result.Usage.Hedges)
		assert.Positive(t, *result.Usage.CostUSD)
		assert.FileExists(t, filepath.Join(r.Dir, r.Run("output", result.RunID, "tests", "testFile").RequireSuccess().Stdout))
		r.StartProcess(
			r.Run("output", result.RunID, "document", "diff").RequireSuccess().Stdout,
			"git",
			"apply",
		).WaitForExit().RequireSuccess()
		assert.Contains(t, r.readFile(file), comment)
	}
	assert.Equal(t, existingTest, r.readFile("calc_test.go"))
}

func TestToolModelCalls(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteConfig("hedge: false\n")
	r.WriteFile("calc.ts", validScript+"// "+leakedToken+"\n")
	document := []string{"tool", "doc-generator", "generate_jsdoc", `{"filePath":"calc.ts"}`}
	var calls atomic.Int32
	setHandler := func(answer func(callNumber int32, call fakeprovider.Call) fakeprovider.Response) {
		calls.Store(0)
		r.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response { return answer(calls.Add(1), call) })
	}

	t.Run("capped", func(t *testing.T) {
		assert.Contains(t, r.Run(append(document, "--max-cost", "0.0001")...).RequireExit(3).Stderr, "maximum cost")
		assert.Empty(t, r.GetCalls())
	})

	t.Run("invalid reply is reprompted and not reused by retry", func(t *testing.T) {
		setHandler(func(callNumber int32, call fakeprovider.Call) fakeprovider.Response {
			if callNumber <= 3 {
				return fakeprovider.Response{Text: "I would rather not."}
			}
			return respondToGenerator(call)
		})
		assert.Contains(t, r.Run(append(document, "--id", "wrong")...).RequireExit(3).Stderr, "failed validation 3 times")
		assert.Contains(
			t,
			r.Run("output", "wrong", "generate_jsdoc", "diff").RequireExit(3).Stderr,
			"has no data: the model's reply",
		)
		assert.Equal(t, 4, r.RunJSON(0, "retry", "wrong").Usage.Calls)
	})

	t.Run("not repeated after a crash", func(t *testing.T) {
		unblock := make(chan struct{})
		defer close(unblock)
		setHandler(func(callNumber int32, call fakeprovider.Call) fakeprovider.Response {
			switch callNumber {
			case 1:
				return fakeprovider.Response{Text: "{}"}
			case 2:
				return fakeprovider.Response{BlockUntil: unblock}
			}
			return respondToGenerator(call)
		})
		running := r.StartCLI(document...)
		r.WaitUntil("the correction", func() bool { return calls.Load() == 2 })
		r.KillEngine()
		assert.Contains(
			t,
			running.WaitForExit().RequireSuccess().Stdout,
			`Adds two numbers. */\nexport const add = (a: number, b: number) => a`,
		)
		assert.EqualValues(t, 3, calls.Load())
	})

	t.Run("counted when the tool is served over MCP", func(t *testing.T) {
		r.Models.Handle(respondToGenerator)
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"generate_jsdoc","arguments":{"filePath":"calc.ts"}}}`
		served := r.RunWithStdin(call+"\n", "tools", "doc-generator").RequireSuccess().Stdout
		assert.Contains(t, served, "Adds two numbers.")
		assert.NotContains(t, served, leakedToken)
	})

	t.Run("masked", func(t *testing.T) {
		for _, call := range r.GetCalls() {
			assert.Empty(t, call.Rejected)
			assert.NotContains(t, call.Prompt, leakedToken)
		}
		requireNotStored(r.TestEnv, leakedToken)
	})
}

func TestEveryBuiltInServerIsServedOverMCP(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.WriteFile("a.ts", buggyScript)
	serve := func(server, method, params string) (result json.RawMessage) {
		r.RunWithStdin(
			`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+"}\n",
			"tools",
			server,
		).RequireSuccess().Decode(
			&struct{ Result *json.RawMessage }{&result},
		)
		return result
	}
	require.Len(t, spec.ListServers(), 8)
	for _, server := range spec.ListServers() {
		var listed mcp.ListToolsResult
		require.NoError(t, json.Unmarshal(serve(server.Name, "tools/list", "{}"), &listed))
		assert.Len(t, listed.Tools, len(server.Tools))
	}
	assert.Contains(
		t,
		string(serve("smart-reviewer", "tools/call", `{"name":"review_file","arguments":{"filePath":"a.ts"}}`)),
		`"structuredContent":{"file":"a.ts","score":80`,
	)
	assert.Contains(
		t,
		string(serve("smart-reviewer", "tools/call", `{"name":"review_file","arguments":{"filePath":"../a.ts"}}`)),
		`outside the project"}],"isError":true`,
	)
	assert.NoFileExists(t, r.Home.DatabasePath(), "a tool without model calls needs no engine")

	assert.Contains(t, r.Run("tool", "smart-reviewer", "review_file", `{"path":"a.ts"}`).RequireExit(2).Stderr, "filePath")
	assert.Contains(t, r.Run("tool", "smart-reviewer", "review_file", `{filePath`).RequireExit(2).Stderr, "not valid JSON")
	assert.Contains(
		t,
		r.Run("tool", "db-schema", "design_schema", `{"requirements":"a shop"}`).RequireExit(3).Stderr,
		"No model provider",
	)
}

func TestPipelineToolSchemaSize(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	listed, err := env.NewMCPClient().ListTools(env.NewContext(), mcp.ListToolsRequest{})
	require.NoError(t, err)
	tools := slices.DeleteFunc(listed.Tools, func(tool mcp.Tool) bool {
		return !slices.Contains([]string{"run_workflow", "run_sequence", "list_workflows"}, tool.Name)
	})
	encoded, err := json.Marshal(tools)
	require.NoError(t, err)
	assert.Len(t, tools, 3)
	assert.Less(t, len(encoded), 3000)
}
