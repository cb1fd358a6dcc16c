package connection

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
)

func TestIsTransientError(t *testing.T) {
	for name, test := range map[string]struct {
		err                            error
		expectedLocal, expectedCluster bool
	}{
		"workflow not ready":  {serviceerror.NewWorkflowNotReady("retrying"), true, true},
		"deadline":            {fmt.Errorf("read: %w", context.DeadlineExceeded), true, true},
		"wrapped unavailable": {fmt.Errorf("read: %w", serviceerror.NewUnavailable("restarting")), false, true},
		"not found":           {serviceerror.NewNotFound("no execution"), false, false},
		"other error":         {errors.New("invalid"), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.expectedLocal, IsTransientError(test.err, false))
			assert.Equal(t, test.expectedCluster, IsTransientError(test.err, true))
		})
	}
}
