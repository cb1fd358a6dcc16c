package governance

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Typical sizes and speeds, for estimates.
const (
	instructionTokens = 300
	assessmentTokens  = 400
	assessorCount     = 4
	millisPerToken    = 20
	millisPerCall     = 1000
)

func estimateReplyTokens(complexity string) int {
	return map[string]int{run.Simple: 600, run.Moderate: 1500, run.Complex: 3000}[complexity]
}

// countAgentCalls returns the number of calls that agent makes, and the number of sequential stages.
func countAgentCalls(agent string, teams []Team) (calls, stages int) {
	if team, ok := FindTeam(teams, agent); ok {
		return len(team.Members), len(team.Members)
	}
	if descriptor := strategy.Get(run.Kind(strings.TrimPrefix(agent, StrategyPrefix))); descriptor.Kind != "" {
		return descriptor.CountDefaultCalls()
	}
	return 1, 1
}

// EstimatePlan estimates each step, and the total including the final answer and one round of QA. The total time is
// that of the critical path. If routes is nil, it assumes the first team for every step.
func EstimatePlan(
	plan run.Plan,
	routes []run.Route,
	choices []ModelChoice,
	teams []Team,
	materialTokens int,
) (run.Plan, run.Usage) {
	total := run.NoUsage()
	addUsage := func(model llm.Model, calls, inputTokens, outputTokens int) (usage run.Usage) {
		for range calls {
			usage = usage.Plus(model.CalculateUsage(llm.Usage{InputTokens: materialTokens + instructionTokens + inputTokens,
				OutputTokens: outputTokens, Estimated: true}))
		}
		total = total.Plus(usage)
		return usage
	}
	estimateLatency := func(outputTokens int) int64 { return int64(millisPerCall + outputTokens*millisPerToken) }
	plan.Steps = slices.Clone(plan.Steps)
	finishTimes, outputTokens := map[string]int64{}, map[string]int{}
	var criticalPathMillis int64
	totalOutputTokens := 0
	for i := range plan.Steps {
		step, agent := &plan.Steps[i], TeamPrefix+teams[0].ID
		if routes != nil {
			agent = routes[i].Agent
		}
		calls, stages := countAgentCalls(agent, teams)
		outputTokens[step.ID] = estimateReplyTokens(step.Complexity)
		inputTokens, start := outputTokens[step.ID]*(stages-1)/2, int64(0)
		for _, id := range step.DependsOn {
			inputTokens, start = inputTokens+outputTokens[id], max(start, finishTimes[id])
		}
		step.EstimatedCost, step.EstimatedTime = addUsage(choices[i].Models[0], calls, inputTokens,
			outputTokens[step.ID]).CostUSD, int64(stages)*estimateLatency(outputTokens[step.ID])
		finishTimes[step.ID] = start + step.EstimatedTime
		criticalPathMillis, totalOutputTokens = max(criticalPathMillis, finishTimes[step.ID]),
			totalOutputTokens+outputTokens[step.ID]
	}
	author, answer := choices[len(choices)-1].Models[0], estimateReplyTokens(plan.Complexity)
	if len(plan.Steps) > 1 {
		addUsage(author, 1, totalOutputTokens, answer)
		criticalPathMillis += estimateLatency(answer)
	}
	addUsage(author, assessorCount, answer, assessmentTokens)
	plan.EstimatedCost, plan.EstimatedTime = total.CostUSD, criticalPathMillis+estimateLatency(assessmentTokens)
	return plan, total
}
