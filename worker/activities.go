package worker

import (
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/worker"

	"github.com/conclave/conclave/activities"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// RegisterActivities binds each stored activity name to its implementation, so that a method can be renamed.
func RegisterActivities(registry sdk.ActivityRegistry, core *activities.Activities, tools *activities.Tools) {
	for name, implementation := range map[string]any{
		payload.ActivityCallModel:              core.CallModel,
		payload.ActivityRecordSimulatedReply:   core.RecordSimulatedReply,
		payload.ActivityGetCallProgress:        core.GetCallProgress,
		payload.ActivityPrepareDeliberation:    core.PrepareDeliberation,
		payload.ActivityCaptureSnapshot:        core.CaptureSnapshot,
		payload.ActivityLoadRetryState:         core.LoadRetryState,
		payload.ActivityAwaitSettings:          core.AwaitSettings,
		payload.ActivityGetLastExecution:       core.GetLastExecution,
		payload.ActivitySummarizeChildRun:      core.SummarizeChildRun,
		payload.ActivityLoadChildOutcome:       core.LoadChildOutcome,
		payload.ActivityPrepareCalibration:     core.PrepareCalibration,
		payload.ActivityLoadLabelledQuestions:  core.LoadLabelledQuestions,
		payload.ActivityLoadCalibrationBatch:   core.LoadCalibrationBatch,
		payload.ActivityBuildCalibrationReport: core.BuildCalibrationReport,
		payload.ActivityPrepareGovernance:      core.PrepareGovernance,
		payload.ActivityDetectPII:              core.DetectPII,
		payload.ActivityLoadRoutingPreferences: core.LoadRoutingPreferences,
		payload.ActivityBuildBrief:             core.BuildBrief,
		payload.ActivityRecordDecision:         core.RecordDecision,
		payload.ActivityIdentifyRequester:      core.IdentifyRequester,
		payload.ActivityNotify:                 core.Notify,
		payload.ActivityPrepareCodeReview:      core.PrepareCodeReview,
		payload.ActivityLocateFindings:         core.LocateFindings,
		payload.ActivitySaveCodeReview:         core.SaveCodeReview,
		payload.ActivityPostCodeReview:         core.PostCodeReview,
		payload.ActivityPlanCheck:              tools.PlanCheck,
		payload.ActivityPlanSequence:           tools.PlanSequence,
		payload.ActivityResolveServerTools:     tools.ResolveServerTools,
		payload.ActivityCallTool:               tools.CallTool,
		payload.ActivityFillParams:             tools.FillParams,
		payload.ActivityStoreOutput:            tools.StoreOutput,
		payload.ActivityStoreChildResult:       tools.StoreChildResult,
		payload.ActivityEvaluateStep:           tools.EvaluateStep,
		payload.ActivityCollectItems:           tools.CollectItems,
		payload.ActivityRunCommand:             tools.RunCommand,
		payload.ActivityStoreExhibits:          core.StoreExhibits,
	} {
		registry.RegisterActivityWithOptions(implementation, activity.RegisterOptions{Name: name})
	}
}
