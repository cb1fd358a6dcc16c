package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func TestSkippedGateStopsDependentsUnlessItsConditionIsFalse(t *testing.T) {
	const reference = "${{ steps.scan.data.value }}"
	request := run.Params(`{"userRequest":"Deploy"}`)
	for name, c := range map[string]struct {
		gate        run.SequenceStep
		isUndecided bool
	}{
		"govern params": {run.SequenceStep{Strategy: "govern",
			Params: run.Params(`{"userRequest":"` + reference + `"}`)}, true},
		"govern if":                {run.SequenceStep{Strategy: "govern", Params: request, If: reference}, true},
		"approval if":              {run.SequenceStep{Approval: "Deploy?", If: reference}, true},
		"approval forEach":         {run.SequenceStep{Approval: "Deploy?", ForEach: reference}, true},
		"govern false condition":   {run.SequenceStep{Strategy: "govern", Params: request, If: "false"}, false},
		"approval false condition": {run.SequenceStep{Approval: "Deploy?", If: "false"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			tools := mockActivities(env, nil)
			env.MockActivity(payload.ActivityEvaluateStep, func(call payload.StepCall) (payload.StepEvaluation, error) {
				if call.Step.Spec.If == "false" {
					return payload.StepEvaluation{IsConditionFalse: true}, nil
				}
				return payload.StepEvaluation{SkippedSource: "scan"}, nil
			})
			scan := newToolStep("scan")
			scan.If, c.gate.Name = "false", "gate"

			envelope := env.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{scan, c.gate,
				newToolStep("other", "scan"), newToolStep("build", "other", "gate"), newToolStep("deploy", "build")}})

			assert.Equal(t, run.Completed, envelope.Status, envelope.Error)
			if !c.isUndecided {
				assert.Equal(t, []string{"other", "build", "deploy"}, tools.listStepNames())
				return
			}
			assert.Equal(t, []string{"other"}, tools.listStepNames())
			assert.Equal(t, "skipped, because gate made no decision",
				workflowtest.DecodeResult[run.PipelineResult](t, envelope).Steps[4].Error)
		})
	}
}
