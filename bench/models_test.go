package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

const question = "Should we move to microservices?"

// generateText returns about size bytes of distinct lines.
func generateText(size int) string {
	var text strings.Builder
	for line := 0; text.Len() < size; line++ {
		text.WriteString(fakeprovider.GenerateText(fakeprovider.Call{Index: line}) + "\n")
	}
	return text.String()
}

// withSingleStepPlan makes a governance plan a single step by one advisor, so that the number of stages is fixed.
func withSingleStepPlan(
	timing func(fakeprovider.Call) fakeprovider.Response,
) func(fakeprovider.Call) fakeprovider.Response {
	return func(call fakeprovider.Call) fakeprovider.Response {
		response := timing(call)
		response.Text = map[string]string{
			"plan":    `{"phases":[{"title":"Do","steps":[{"task":"Answer","complexity":"simple","needs":"nothing"}]}],"complexity":"simple"}`,
			"routing": `{"S1":{"rationale":"It is simple.","agent":"advisor:pragmatist","options":[]}}`,
		}[call.SchemaName]
		return response
	}
}

func respondImmediately(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{} }

// waitForCompletion waits for the started run, and returns an error unless its status is Completed.
func waitForCompletion(ctx context.Context, client *starter.Client, started run.Envelope, err error) error {
	if err != nil {
		return err
	}
	finalEnvelope, err := client.Wait(ctx, started.RunID, nil)
	if err == nil && finalEnvelope.Status != run.Completed {
		return fmt.Errorf("run %s is %s: %s", finalEnvelope.RunID, finalEnvelope.Status, finalEnvelope.Error)
	}
	return err
}

func newDeliberationFunc(b *testing.B, client *starter.Client, request run.Deliberation) func() error {
	return func() error {
		started, err := client.Deliberate(b.Context(), request)
		return waitForCompletion(b.Context(), client, started, err)
	}
}

// runConcurrently calls operation runCount times with the given concurrency, and returns each call's duration.
func runConcurrently(b *testing.B, runCount, concurrency int, operation func() error) []time.Duration {
	durations := make([]time.Duration, runCount)
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range runCount {
		group.Go(func() (err error) {
			durations[i] = measureDuration(func() { err = operation() })
			return err
		})
	}
	require.NoError(b, group.Wait())
	return durations
}

// groupCallsByStage groups calls to the fixed-latency fake provider by arrival time.
func groupCallsByStage(calls []fakeprovider.Call) (stages [][]fakeprovider.Call) {
	for _, call := range calls {
		if len(stages) == 0 || call.ReceivedAt.Sub(stages[len(stages)-1][0].ReceivedAt) >= time.Second {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], call)
	}
	return stages
}

// newBaselineFunc returns the baseline: it sends the same requests directly, and waits for each stage before the next.
func newBaselineFunc(b *testing.B, env *harness.TestEnv, stages [][]fakeprovider.Call) func() error {
	send := func(call fakeprovider.Call) error {
		request, err := http.NewRequestWithContext(
			b.Context(),
			http.MethodPost,
			env.Models.URL(call.Provider)+"/chat/completions",
			bytes.NewReader(call.Body),
		)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+call.Key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("fake provider returned HTTP status %s", response.Status)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	return func() error {
		for _, stage := range stages {
			var group errgroup.Group
			for _, call := range stage {
				group.Go(func() error { return send(call) })
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		return nil
	}
}
