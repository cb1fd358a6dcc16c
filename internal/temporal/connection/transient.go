package connection

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"
)

// IsTransientError reports whether err is transient, as when a cluster or its database restarts.
func IsTransientError(err error, onCluster bool) bool {
	// A run cannot be queried while a workflow task that a crash interrupted is being retried.
	if _, isNotReady := errors.AsType[*serviceerror.WorkflowNotReady](err); isNotReady {
		return true
	}
	switch serviceerror.ToStatus(getRootCause(err)).Code() {
	case codes.DeadlineExceeded:
		return true
	case codes.Unavailable, codes.Internal, codes.ResourceExhausted, codes.Canceled, codes.Aborted:
		return onCluster // An engine in that state is replaced instead.
	}
	return errors.Is(err, context.DeadlineExceeded)
}

func getRootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
