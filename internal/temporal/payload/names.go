// Package payload holds what Temporal histories store: activity and signal names, activity arguments and
// results, and error types. An open run replays against them, so names and JSON keys never change.
package payload

// Activity type names.
const (
	ActivityCallModel              = "Ask"
	ActivityRecordSimulatedReply   = "Record"
	ActivityGetCallProgress        = "Tally"
	ActivityPrepareDeliberation    = "Prepare"
	ActivityLoadRetryState         = "Recall"
	ActivityAwaitSettings          = "AwaitSettings"
	ActivityGetLastExecution       = "LastExecution"
	ActivitySummarizeChildRun      = "Summarize"
	ActivityPrepareGovernance      = "PrepareGovernance"
	ActivityDetectPII              = "Screen"
	ActivityLoadRoutingPreferences = "Learn"
	ActivityBuildBrief             = "BuildBrief"
	ActivityRecordDecision         = "RecordDecision"
	ActivityNotify                 = "Notify"
	ActivityPlanCheck              = "PlanCheck"
	ActivityPlanSequence           = "PlanSequence"
	ActivityResolveServerTools     = "MeetServers"
	ActivityCallTool               = "CallTool"
	ActivityFillParams             = "FillParams"
	ActivityStoreOutput            = "StoreOutput"
)

// SignalSettingsMissing asks a parent run to wait for provider settings on behalf
// of its child. The signals that clients send are in package run.
const SignalSettingsMissing = "childLacksSettings"
