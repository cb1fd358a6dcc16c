package cli

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRunWithTimeout(t *testing.T) {
	t.Run("a panic becomes an error", func(t *testing.T) {
		_, err := runWithTimeout(t.Context(), time.Hour, "testing", func(context.Context) (int, error) {
			panic("defect")
		})
		assert.EqualError(t, err, "internal error: defect")
	})
	t.Run("a task that ignores its context times out", func(t *testing.T) {
		_, err := runWithTimeout(t.Context(), time.Millisecond, "testing", func(context.Context) (int, error) {
			<-t.Context().Done()
			return 0, nil
		})
		assert.EqualError(t, err, "timed out testing")
	})
}
