package workflows_test

import (
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/worker"
)

// A failure here means that runs left open by an earlier release would fail with a nondeterminism error.
// Guard the change with workflow.GetVersion; never record a history again.
func TestRecordedHistoriesReplay(t *testing.T) {
	replayer, err := sdkworker.NewWorkflowReplayerWithOptions(sdkworker.WorkflowReplayerOptions{
		DataConverter: codec.Codec{}.NewDataConverter(), FailureConverter: codec.Codec{}.NewFailureConverter(),
		DisableDeadlockDetection: true,
	})
	require.NoError(t, err)
	worker.RegisterWorkflows(replayer)
	paths, err := filepath.Glob("testdata/*.json.gz")
	require.NoError(t, err)

	recorded := map[string]bool{}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.Open(path)
			require.NoError(t, err)
			defer file.Close()
			unzipped, err := gzip.NewReader(file)
			require.NoError(t, err)
			history, err := client.HistoryFromJSON(unzipped, client.HistoryJSONOptions{})
			require.NoError(t, err)
			started := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
			recorded[started.GetWorkflowType().GetName()] = true

			require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(nil, history,
				sdkworker.ReplayWorkflowHistoryOptions{
					OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(),
						RunID: started.GetOriginalExecutionRunId()},
				}))
		})
	}
	for _, kind := range run.Kinds() {
		assert.True(t, recorded[kind.WorkflowType()], "no history of %s is recorded", kind)
	}
}
