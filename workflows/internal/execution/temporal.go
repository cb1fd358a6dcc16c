package execution

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// OnSignal handles every signal of that name. Temporal logs and drops those that are not a T.
func OnSignal[T any](ctx workflow.Context, name string, handle func(T)) {
	signals := workflow.GetSignalChannel(ctx, name)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var value T
			signals.Receive(ctx, &value)
			handle(value)
		}
	})
}

// AwaitWithTimeout waits for condition on a durable timer, which is labelled summary and is cancelled on return.
func AwaitWithTimeout(ctx workflow.Context, summary string, timeout time.Duration,
	condition func() bool) (ok bool, err error) {
	ctx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	return workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: timeout,
		TimerOptions: workflow.TimerOptions{Summary: summary}}, condition)
}

// WithShortActivityOptions sets the options of a short, idempotent activity that has no cost.
func WithShortActivityOptions(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: 30 * time.Second,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond,
			MaximumInterval: 10 * time.Second, MaximumAttempts: 12},
	})
}

// RunInParallel runs task(0) to task(n-1) concurrently, and returns their errors by index.
func RunInParallel(ctx workflow.Context, n int, task func(ctx workflow.Context, i int) error) []error {
	errs := make([]error, n)
	group := workflow.NewWaitGroup(ctx)
	for i := range n {
		group.Add(1)
		workflow.Go(ctx, func(ctx workflow.Context) {
			defer group.Done()
			errs[i] = task(ctx, i)
		})
	}
	group.Wait(ctx)
	return errs
}

// RecordSideEffect runs a rule-based agent as a side effect. The history stores its result under summary, so
// a later release can change the computation without breaking replay.
func RecordSideEffect[T any](ctx workflow.Context, summary string, compute func() T) (result T) {
	recorded := workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: summary},
		func(workflow.Context) any { return compute() })
	if err := recorded.Get(&result); err != nil {
		panic(err) // This fails the workflow task, and leaves the run open until a fixed release replays it.
	}
	return result
}

// IsChangeEnabled is false only for a run that passed this point under a release without the change.
// Histories store changeID, so its value never changes.
func IsChangeEnabled(ctx workflow.Context, changeID string) bool {
	return workflow.GetVersion(ctx, changeID, workflow.DefaultVersion, 1) != workflow.DefaultVersion
}

// CancelWhen returns a context that is cancelled once condition is true. Call stop to release it.
func CancelWhen(ctx workflow.Context, condition func() bool) (cancellable workflow.Context, stop workflow.CancelFunc) {
	cancellable, stop = workflow.WithCancel(ctx)
	workflow.Go(cancellable, func(ctx workflow.Context) {
		if workflow.Await(ctx, condition) == nil {
			stop()
		}
	})
	return cancellable, stop
}

// ExecuteShortActivity schedules the activity with the given stored name, with WithShortActivityOptions.
func ExecuteShortActivity(ctx workflow.Context, summary, name string, args ...any) workflow.Future {
	return workflow.ExecuteActivity(WithShortActivityOptions(ctx, summary), name, args...)
}

// WithLocalActivityOptions sets the options of a local activity. It must be short and free of
// cost and side effects, because a crash runs it again.
func WithLocalActivityOptions(ctx workflow.Context, summary string, timeout time.Duration) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx,
		workflow.LocalActivityOptions{Summary: summary, StartToCloseTimeout: timeout,
			RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}})
}
