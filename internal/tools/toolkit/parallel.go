package toolkit

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// MapParallel applies process to each item on up to GOMAXPROCS goroutines, and returns the results in input order. It
// stops at the first error. A panic is returned as an error, because all runs share the process.
func MapParallel[In, Out any](ctx context.Context, items []In, process func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	queue := make(chan int, len(items))
	for i := range items {
		queue <- i
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error: %v", cause)
				}
			}()
			for i := range queue {
				if err = ctx.Err(); err != nil {
					return err
				}
				if results[i], err = process(items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}
