package heartbeat

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
)

// heartbeatRecorder intercepts one activity's heartbeats, before the SDK throttles them.
type heartbeatRecorder struct {
	interceptor.WorkerInterceptorBase
	interceptor.ActivityInboundInterceptorBase
	interceptor.ActivityOutboundInterceptorBase
	details chan any
}

func (r *heartbeatRecorder) InterceptActivity(_ context.Context,
	next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	r.ActivityInboundInterceptorBase.Next = next
	return r
}

func (r *heartbeatRecorder) Init(next interceptor.ActivityOutboundInterceptor) error {
	r.ActivityOutboundInterceptorBase.Next = next
	return r.ActivityInboundInterceptorBase.Init(r)
}

func (r *heartbeatRecorder) RecordHeartbeat(_ context.Context, details ...any) {
	r.details <- details[0]
}

// runInActivity runs test on a fake clock, with an activity's context and the details of its heartbeats.
func runInActivity(t *testing.T, test func(t *testing.T, ctx context.Context, details <-chan any)) {
	recorder := &heartbeatRecorder{details: make(chan any, 100)}
	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{recorder}})
	var activityCtx context.Context
	captureContext := func(ctx context.Context) error {
		activityCtx = context.WithoutCancel(ctx)
		return nil
	}
	env.RegisterActivity(captureContext)
	_, err := env.ExecuteActivity(captureContext)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) { test(t, activityCtx, recorder.details) })
}

func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func TestHeartbeatCount(t *testing.T) {
	for name, c := range map[string]struct {
		duration      time.Duration
		expectedCount int
	}{
		"none before firstDelay": {firstDelay - time.Millisecond, 0},
		"one at firstDelay":      {firstDelay, 1},
		"one for each interval":  {firstDelay + 3*interval, 4},
	} {
		t.Run(name, func(t *testing.T) {
			runInActivity(t, func(t *testing.T, ctx context.Context, details <-chan any) {
				stop := Start(ctx, func() any { return nil })
				advanceClock(c.duration)

				stop()
				advanceClock(time.Minute)

				assert.Len(t, details, c.expectedCount)
			})
		})
	}
}

func TestHeartbeatHasCurrentDetails(t *testing.T) {
	runInActivity(t, func(t *testing.T, ctx context.Context, details <-chan any) {
		var draft atomic.Value
		draft.Store("first")
		defer Start(ctx, draft.Load)()

		advanceClock(firstDelay)
		draft.Store("second")
		advanceClock(interval)

		require.Len(t, details, 2)
		assert.Equal(t, []any{"first", "second"}, []any{<-details, <-details})
	})
}

func TestStopWaitsForHeartbeatInProgress(t *testing.T) {
	runInActivity(t, func(t *testing.T, ctx context.Context, details <-chan any) {
		stop := Start(ctx, func() any {
			time.Sleep(time.Second)
			return nil
		})
		advanceClock(firstDelay)
		require.Empty(t, details)

		stop()

		assert.Len(t, details, 1)
	})
}
