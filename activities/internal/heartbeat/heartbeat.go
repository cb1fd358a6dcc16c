// Package heartbeat keeps a long activity alive and cancellable.
package heartbeat

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
)

const (
	// Each heartbeat is a database write, which this delay avoids for short activities.
	firstDelay = 1500 * time.Millisecond
	interval   = 750 * time.Millisecond
)

// Start records heartbeats on a timer, because reasoning models and tools can produce no output for
// long periods. An activity receives cancellation only through its heartbeats.
func Start(ctx context.Context, details func() any) (stop func()) {
	done := make(chan struct{})
	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		for delay := firstDelay; ; delay = interval {
			select {
			case <-done:
				return
			case <-time.After(delay):
				activity.RecordHeartbeat(ctx, details())
			}
		}
	})
	return func() {
		close(done)
		goroutines.Wait()
	}
}
