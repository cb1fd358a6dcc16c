package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// BenchmarkSteady times each kind of run through each interface, on a warm engine. Every call takes 1 s.
func BenchmarkSteady(b *testing.B) {
	options := []string{"Yes", "No"}
	for _, c := range []struct {
		kind  run.Kind
		waves int
		words []string
	}{
		{run.Council, 3, []string{"council", question}},
		{run.Debate, 4, []string{"debate", question}},
		{run.Brainstorm, 2, []string{"brainstorm", question}},
		{run.Evaluate, 1, []string{"evaluate", question, "--option", options[0], "--option", options[1]}},
		{run.SpecReview, 1, []string{"spec-review", "-"}},
		{run.Governance, 5, []string{"govern", question}},
	} {
		request := run.Deliberation{Strategy: c.kind, Question: question}
		tool, arguments := "orchestrate", map[string]any{"strategy": c.kind, "question": question}
		switch c.kind {
		case run.Evaluate:
			request.Options, arguments["options"] = options, options
		case run.Governance:
			tool, arguments = "govern", map[string]any{"userRequest": question}
		}
		b.Run(string(c.kind), func(b *testing.B) {
			benchmarkInterface(b, "CLI", c.waves, 1.06, func(_ *testing.B, env *harness.TestEnv) func() {
				return func() { env.RunWithStdin(question, c.words...).RequireSuccess() }
			})
			benchmarkInterface(b, "MCP", c.waves, 1.04, func(b *testing.B, env *harness.TestEnv) func() {
				editor := env.NewMCPClient()
				return func() { require.Equal(b, run.Completed, editor.Call(tool, arguments).DecodeEnvelope().Status) }
			})
			benchmarkInterface(b, "API", c.waves, 1.04, func(b *testing.B, env *harness.TestEnv) func() {
				client := env.NewClient()
				if c.kind != run.Governance {
					return func() { require.NoError(b, newDeliberationFunc(b, client, request)()) }
				}
				return func() {
					started, err := client.Govern(b.Context(), run.Govern{UserRequest: question})
					require.NoError(b, waitForCompletion(b.Context(), client, started, err))
				}
			})
		})
	}
}

func benchmarkInterface(
	b *testing.B,
	name string,
	stageCount int,
	target float64,
	connect func(*testing.B, *harness.TestEnv) func(),
) {
	b.Run(name, func(b *testing.B) {
		env := harness.New(b, "openai")
		runOnce := connect(b, env)
		env.Models.Handle(withSingleStepPlan(respondImmediately))
		runOnce()
		elapsed := measureMedians(3, func() time.Duration {
			env.Models.Reset()
			env.Models.Handle(withSingleStepPlan(fakeprovider.RespondWithFixedLatency))
			elapsed := measureDuration(runOnce)
			require.Len(b, groupCallsByStage(env.GetCalls()), stageCount)
			return elapsed
		})
		recordRatio(b, "", elapsed[0], time.Duration(stageCount)*time.Second, "the floor", target)
	})
}

// BenchmarkStalling runs councils on a provider that stalls in one call of fifty.
func BenchmarkStalling(b *testing.B) {
	const concurrency, seed = 20, 1
	env := harness.New(b, "openai")
	council := newDeliberationFunc(b, env.NewClient(), run.Deliberation{Question: question})
	env.Models.Handle(fakeprovider.RespondWithFixedLatency)
	require.NoError(b, council())
	runBaseline := newBaselineFunc(b, env, groupCallsByStage(env.GetCalls()))
	measure := func(operation func() error) (p95 time.Duration, requests int) {
		env.Models.Reset()
		env.Models.Handle(fakeprovider.NewTailLatencyHandler(seed))
		return getPercentile(
				runConcurrently(b, scaleForShortMode(100, concurrency), concurrency, operation),
				95,
			), len(
				env.GetCalls(),
			)
	}

	measured, requestCount := measure(council)
	baseline, baselineRequestCount := measure(runBaseline)

	recordRatio(b, "p95", measured, baseline, "plain", 0.42)
	recordRow(
		b,
		"extra requests",
		fmt.Sprint(requestCount),
		fmt.Sprint(baselineRequestCount, ", plain"),
		100*float64(requestCount-baselineRequestCount)/float64(baselineRequestCount),
		10,
		"%",
	)
}

// BenchmarkInputBill prices a council on a 20,000-token file. Calls with different enforced schemas share no cache.
func BenchmarkInputBill(b *testing.B) {
	sample := generateText(10_000)
	file := generateText(20_000 * len(sample) / llm.EstimateTokens(sample))
	for _, provider := range []string{"openai", "anthropic"} {
		b.Run(provider, func(b *testing.B) {
			env := harness.New(b, provider)
			env.Models.CacheBySchema()
			env.Models.Handle(fakeprovider.RespondWithFixedLatency)
			revision := 0
			runCouncil := func() time.Duration {
				// No cache has seen a file with a new first line.
				revision++
				path := env.WriteFile("design.txt", fmt.Sprintf("Revision %d\n%s", revision, file))
				return measureDuration(func() { env.Run("council", question, "--file", path).RequireSuccess() })
			}
			runCouncil()

			var billedTokens, totalTokens float64
			for _, call := range env.GetCalls() {
				billedTokens += call.WeightedInputTokens
				totalTokens += float64(call.InputTokens)
			}
			recordRow(b, "", fmt.Sprintf("%.0f tokens", billedTokens), fmt.Sprintf("%.0f tokens, uncached", totalTokens),
				billedTokens/totalTokens, 0.25, "x")
			recordRatio(b, "time", measureMedians(5, runCouncil)[0], 3*time.Second, "the floor", 1.4)
		})
	}
}
