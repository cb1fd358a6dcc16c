package engine

import (
	"os"
	"runtime/debug"
	"time"

	dc "go.temporal.io/server/common/dynamicconfig"
)

// newDynamicConfig configures Temporal for one user and one process. Size limits keep their defaults, so that a
// run that works locally also works on a cluster.
func newDynamicConfig() dc.StaticClient {
	const unlimited = 100_000
	return dc.StaticClient{
		dc.EnableServerVersionCheck.Key(): false,

		// The default rate limits suit a shared cluster: twenty polls a second add 50 ms to each step.
		dc.TransferProcessorMaxPollRPS.Key():                         1000,
		dc.TimerProcessorMaxPollRPS.Key():                            1000,
		dc.VisibilityProcessorMaxPollRPS.Key():                       1000,
		dc.TimerProcessorMaxTimeShift.Key():                          100 * time.Millisecond,
		dc.WorkflowIdReuseMinimalInterval.Key():                      time.Duration(0),
		dc.MatchingNumTaskqueueReadPartitions.Key():                  1,
		dc.MatchingNumTaskqueueWritePartitions.Key():                 1,
		dc.FrontendRPS.Key():                                         unlimited,
		dc.FrontendMaxNamespaceRPSPerInstance.Key():                  unlimited,
		dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        unlimited,
		dc.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): unlimited,
		dc.MatchingRPS.Key():                                         unlimited,
		dc.HistoryRPS.Key():                                          unlimited,

		// Otherwise a run that has just closed is deleted half a minute later.
		// eraseOnDelete waits for the close instead.
		dc.TransferProcessorEnsureCloseBeforeDelete.Key(): false,

		// A failing task is never moved to the dead-letter queue, and its error is never masked.
		dc.HistoryTaskDLQEnabled.Key():            false,
		dc.FrontendMaskInternalErrorDetails.Key(): false,

		// A governance run's memo slightly exceeds the default warning threshold.
		dc.MemoSizeLimitWarn.Key(): 64 << 10,

		// Memory must not grow with the number of runs.
		dc.HistoryCacheHostLevelMaxSize.Key():            512,
		dc.EventsHostLevelCacheMaxSizeBytes.Key():        16 << 20,
		dc.TransferProcessorSchedulerWorkerCount.Key():   64,
		dc.TimerProcessorSchedulerWorkerCount.Key():      16,
		dc.VisibilityProcessorSchedulerWorkerCount.Key(): 4,

		// Accounting and maintenance tasks that only large clusters need.
		dc.ExternalPayloadsEnabled.Key():                   false,
		dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dc.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dc.TaskQueueScannerEnabled.Key():                   false,
		dc.HistoryScannerEnabled.Key():                     false,
		dc.EnableParentClosePolicyWorker.Key():             false,
	}
}

// tuneMemory trades a larger heap for fewer garbage collections, up to a soft memory limit.
func tuneMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(320 << 20)
	}
}
