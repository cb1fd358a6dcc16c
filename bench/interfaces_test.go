package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// job holds one request in the form that each interface takes.
type job struct {
	args      []string
	tool      string
	arguments map[string]any
	start     func(*starter.Client) (run.Envelope, error)
	// form is nil if the web UI cannot start this kind of run.
	form url.Values
}

// BenchmarkInterfaces times each run kind through each interface, on a large and a small input. Model latency is zero.
func BenchmarkInterfaces(b *testing.B) {
	for _, kind := range run.Kinds() {
		b.Run(string(kind), func(b *testing.B) {
			providers := []string{"openai"}
			if kind == run.Vote { // One provider would give one voter.
				providers = append(providers, "anthropic", "google")
			}
			env := harness.New(b, providers...)
			defer env.KillEngine()
			switch kind {
			case run.ToolApproval:
				benchmarkToolApproval(b, env)
				return
			case run.CodeReview:
				gitrepo.New(b, env.Dir)
			}
			env.WriteConfig("maxCost: 1000\n")
			env.Models.Handle(withSingleStepPlan(respondImmediately))
			client, editor := env.NewClient(), env.NewMCPClient()
			env.Run("env").RequireSuccess() // Publishes the provider keys to the web UI.
			revision := 0
			measure := func(name string, execute func(job)) {
				recordBothSizes(b, name, func(large bool) time.Duration {
					env.Models.Reset()
					env.Models.Handle(withSingleStepPlan(respondImmediately))
					revision++
					j := newJob(env, kind, large, revision)
					return measureDuration(func() { execute(j) })
				})
			}

			measure("CLI", func(j job) { env.Run(j.args...).RequireSuccess() })
			measure(
				"MCP",
				func(j job) { require.Equal(b, run.Completed, editor.Call(j.tool, j.arguments).DecodeEnvelope().Status) },
			)
			measure("API", func(j job) {
				started, err := j.start(client)
				require.NoError(b, waitForCompletion(b.Context(), client, started, err))
			})
			if !kind.IsStrategy() {
				return
			}
			measure("web", func(j job) {
				id := requestPage(b, env, "/new", j.form)
				require.NoError(b, waitForCompletion(b.Context(), client, run.Envelope{RunID: path.Base(id)}, nil))
				requestPage(b, env, id, nil)
			})
		})
	}
}

// recordBothSizes records the median of three small samples, and then one large sample, which takes much longer.
func recordBothSizes(b *testing.B, name string, sample func(large bool) time.Duration) {
	small := measureMedians(3, func() time.Duration { return sample(false) })[0]
	recordRatio(b, name, sample(true), small, "small", noTarget)
}

// benchmarkToolApproval holds a call of 1 KB or 200 KB, approves it and uses the approval. Only the hook and the Go
// API can hold a call. The command is data: nothing runs it.
func benchmarkToolApproval(b *testing.B, env *harness.TestEnv) {
	client, revision := env.NewClient(), 0
	measure := func(name string, execute func(command string)) {
		recordBothSizes(b, name, func(large bool) time.Duration {
			revision++
			command := fmt.Sprintf("git push --force origin edition-%d; echo '%s'", revision,
				generateText(map[bool]int{false: 1000, true: 200_000}[large]))
			return measureDuration(func() { execute(command) })
		})
	}

	measure("CLI", func(command string) {
		denial := startGuardHook(env, command, "0s").WaitForExit().Stdout
		env.Run("approve", regexp.MustCompile(`tool-approval-[\w-]+`).FindString(denial), "--yes").RequireSuccess()
		require.Empty(b, startGuardHook(env, command, "1m").WaitForExit().RequireSuccess().Stdout)
	})
	measure("API", func(command string) {
		request := run.ToolApprovalRequest{Call: run.HeldCall{Agent: "Benchmark", Directory: env.Dir, Tool: "Bash",
			Input: command, Matches: []run.RuleMatch{{Rule: "git-force-push", Severity: run.High}}}}
		approval, err := client.RequestToolApproval(b.Context(), request, starter.ToolApprovalOptions{})
		require.NoError(b, err)
		_, err = client.Decide(b.Context(), approval.Run.RunID, run.Decision{Decision: run.Approve})
		require.NoError(b, err)
		approval, err = client.RequestToolApproval(b.Context(), request, starter.ToolApprovalOptions{Wait: time.Minute})
		require.NoError(b, err)
		require.True(b, approval.IsAllowed)
	})
}

// writeRecordedAnswers writes a labelled file with the answers of six models, and returns its path.
func writeRecordedAnswers(env *harness.TestEnv, questionCount int) string {
	dataset := calibrationtest.NewPanel(4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75).GenerateDataset(1, questionCount)
	return env.WriteFile("set.jsonl", calibrationtest.FormatJSONLines(calibrationtest.BuildQuestions(dataset, true)))
}

// newJob writes an uncached input: 1 KB or 1 MB of text, 10 or 490 files to check, 2 or 180 files to review,
// 200 or 10,000 recorded questions, or 2 or 50 steps.
func newJob(env *harness.TestEnv, kind run.Kind, large bool, revision int) job {
	ctx := env.T.Context()
	size := func(small, largeSize int) int { return map[bool]int{false: small, true: largeSize}[large] }
	sources := func(count int) (files []string) {
		for i := range count {
			name, source := generateModule(i)
			env.WriteFile(name, fmt.Sprintf("%s// Edition %d.\n", source, revision))
			files = append(files, name)
		}
		return files
	}
	switch kind {
	case run.Check:
		files := sources(size(10, 490))
		return job{
			append([]string{"check", "pre-commit"}, files...),
			"run_workflow",
			map[string]any{"workflow": "pre-commit", "files": files},
			func(c *starter.Client) (run.Envelope, error) {
				return c.Check(ctx, run.CheckRequest{Workflow: "pre-commit", Scope: run.Scope{Files: files}})
			},
			nil,
		}
	case run.CodeReview:
		require.NoError(env.T, os.RemoveAll(filepath.Join(env.Dir, "src")))
		sources(size(2, 180))
		return job{[]string{"code-review"}, "orchestrate", map[string]any{"strategy": kind},
			func(c *starter.Client) (run.Envelope, error) {
				return c.Deliberate(ctx, run.Deliberation{Strategy: kind})
			}, url.Values{"strategy": {string(kind)}}}
	case run.Calibration:
		file := writeRecordedAnswers(env, size(200, run.MaxLabelledQuestions))
		return job{[]string{"calibrate", file}, "calibrate", map[string]any{"file": file},
			func(c *starter.Client) (run.Envelope, error) {
				return c.Calibrate(ctx, run.CalibrationRequest{File: file})
			}, nil}
	case run.Sequence:
		var request run.SequenceRequest
		for i, file := range sources(size(2, 50)) {
			step := run.SequenceStep{
				Name:   fmt.Sprint("step", i),
				MCP:    "smart-reviewer",
				Tool:   "review_file",
				Params: fmt.Appendf(nil, `{"filePath":%q}`, file),
			}
			if i > 0 {
				step.DependsOn = []string{fmt.Sprint("step", (i-1)/2)}
			}
			request.Steps = append(request.Steps, step)
		}
		arguments := map[string]any{"steps": request.Steps}
		file, err := json.Marshal(arguments)
		require.NoError(env.T, err)
		return job{[]string{"sequence", env.WriteFile("steps.json", string(file))}, "run_sequence", arguments,
			func(c *starter.Client) (run.Envelope, error) { return c.Sequence(ctx, request) }, nil}
	}

	text := fmt.Sprintf("Edition %d.\n%s", revision, generateText(size(1000, 1_000_000)))
	attachments := run.Material{Files: []string{env.WriteFile("input.txt", text)}}
	if kind == run.Governance {
		return job{
			[]string{"govern", question, "--file", "input.txt"},
			"govern",
			map[string]any{"userRequest": question, "files": attachments.Files},
			func(c *starter.Client) (run.Envelope, error) {
				return c.Govern(ctx, run.Govern{UserRequest: question, Material: attachments})
			},
			nil,
		}
	}
	request, args := run.Deliberation{
		Strategy: kind,
		Question: question,
		Material: attachments,
	}, []string{
		string(kind),
		question,
		"--file",
		"input.txt",
	}
	switch kind {
	case run.Evaluate, run.Vote:
		request.Options, args = []string{"Yes", "No"}, append(args, "--option", "Yes", "--option", "No")
	case run.SpecReview:
		args = []string{"spec-review", "input.txt"}
	}
	return job{
		args,
		"orchestrate",
		map[string]any{"strategy": kind, "question": question, "files": attachments.Files, "options": request.Options},
		func(c *starter.Client) (run.Envelope, error) { return c.Deliberate(ctx, request) },
		url.Values{
			"strategy": {string(kind)},
			"question": {question},
			"context":  {text},
			"options":  {strings.Join(request.Options, "\n")},
		},
	}
}

// requestPage sends GET to a web UI path, or POST if form is not nil. It returns the Location header followed by the body.
func requestPage(b *testing.B, env *harness.TestEnv, path string, form url.Values) string {
	engine, method, status := env.Home.ReadEngineRecord(), http.MethodGet, http.StatusOK
	if form != nil {
		method, status = http.MethodPost, http.StatusSeeOther
	}
	request, err := http.NewRequestWithContext(b.Context(), method, engine.UIURL+path, strings.NewReader(form.Encode()))
	require.NoError(b, err)
	request.Header.Set("Authorization", "Bearer "+engine.Token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	require.Equal(b, status, response.StatusCode)
	return response.Header.Get("Location") + string(body)
}
