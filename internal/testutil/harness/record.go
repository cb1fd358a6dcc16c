package harness

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
)

// recordHistories saves each execution's history in the CONCLAVE_RECORD directory, for the replay test.
func (e *TestEnv) recordHistories() {
	outputDirectory, ctx := os.Getenv("CONCLAVE_RECORD"), context.Background()
	if outputDirectory == "" {
		return
	}
	engine, err := e.Home.FindEngine(ctx)
	if err != nil {
		return
	}
	temporal, err := connection.Dial(ctx, connection.NewEngineOptions(engine), codec.Codec{}, nil)
	require.NoError(e.T, err)
	defer temporal.Client.Close()
	executionCount := 0
	for info, err := range temporal.IterateQuery(ctx, "") {
		require.NoError(e.T, err)
		var history historypb.History
		for event, err := range temporal.IterateEvents(ctx, info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()) {
			require.NoError(e.T, err)
			history.Events = append(history.Events, event)
		}
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history)
		require.NoError(e.T, err)
		var compressed bytes.Buffer
		gzipWriter := gzip.NewWriter(&compressed)
		_, err = gzipWriter.Write(data)
		require.NoError(e.T, err)
		require.NoError(e.T, gzipWriter.Close())
		executionCount++
		name := fmt.Sprintf(
			"%s-%s-%d.json.gz",
			info.GetType().GetName(),
			regexp.MustCompile(`^Test|\W`).ReplaceAllString(e.T.Name(), ""),
			executionCount,
		)
		require.NoError(e.T, os.WriteFile(filepath.Join(outputDirectory, name), compressed.Bytes(), 0o644))
	}
}
