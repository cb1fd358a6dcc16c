package governance

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

func TestGrade(t *testing.T) {
	grade := Policy{}.GetThresholds().GradeScores
	assert.Equal(t, Grade{Mean: 7, Confidence: 0.7, Passed: true}, grade([]float64{7, 7, 7, 7, 7}))
	assert.Equal(t, Grade{Mean: 7.4, Confidence: 0.2664}, grade([]float64{9, 9, 9, 9, 1}))
	assert.False(t, grade([]float64{7, 7, 7, 7, 6.9}).Passed)
}

var (
	cheapModel = llm.Model{Provider: "p", ID: "cheap", Strength: 2,
		Price: &llm.Price{Input: 0.1, Output: 0.5}}
	midTierModel = llm.Model{Provider: "p", ID: "middle", Strength: 4,
		Price: &llm.Price{Input: 2, Output: 10}}
	strongModel = llm.Model{Provider: "p", ID: "strong", Strength: 5,
		Price: &llm.Price{Input: 5, Output: 25}}
)

func TestRankModels(t *testing.T) {
	selectModel := func(priority run.Severity, records ...run.Record) string {
		return RankModels([]llm.Model{midTierModel, strongModel, cheapModel}, priority, run.Moderate,
			ComputePreferences(records)).Models[0].ID
	}
	assert.Equal(t, []string{"cheap", "middle", "strong"},
		[]string{selectModel(run.Low), selectModel(run.Medium), selectModel(run.Critical)})
	assert.Equal(t, "middle", selectModel(run.Critical,
		run.Record{Model: "p/strong", Calls: 10, Failures: 6}))
	assert.Equal(t, "middle", selectModel(run.Critical, run.Record{Model: "p/strong", Refused: 3}))
	assert.Equal(t, "strong", selectModel(run.Critical,
		run.Record{Model: "p/strong", Calls: 40, Failures: 1}))
}

func TestEstimatePlanCriticalPath(t *testing.T) {
	var outline Outline
	require.NoError(t, json.Unmarshal([]byte(`{"complexity":"simple","phases":[
		{"steps":[{"complexity":"simple","needs":"previous_step"},{"complexity":"simple","needs":"earlier_phases"}]},
		{"steps":[{"complexity":"simple","needs":"earlier_phases"}]}]}`), &outline))
	choice := ModelChoice{Models: []llm.Model{midTierModel}}

	plan, usage := EstimatePlan(outline.BuildPlan(), nil, []ModelChoice{choice, choice, choice},
		Policy{}.ListTeams(), 0)

	assert.Equal(t, [][]string{{}, {}, {"1.1", "1.2"}},
		[][]string{plan.Steps[0].DependsOn, plan.Steps[1].DependsOn, plan.Steps[2].DependsOn})
	assert.Equal(t, 3*2+1+4, usage.Calls)
	assert.InDelta(t, 2*(600*2+600*10)/1e6, *plan.Steps[0].EstimatedCost, 1e-9)
	assert.Equal(t, 2*plan.Steps[0].EstimatedTime+13_000+9_000, plan.EstimatedTime)
}
