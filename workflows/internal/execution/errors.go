package execution

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/history"
)

// RejectionError ends the run with status run.Rejected: a gate or a reviewer rejected it.
type RejectionError struct{ Reason string }

func (e RejectionError) Error() string { return e.Reason }

// GetErrorMessage returns the message of err without Temporal's wrappers.
func GetErrorMessage(err error) string { return history.GetErrorMessage(err) }

// GetErrorType returns the type of the ApplicationError in err, or "".
func GetErrorType(err error) string {
	var failure *temporal.ApplicationError
	if errors.As(err, &failure) {
		return failure.Type()
	}
	return ""
}

// IsFatalError reports whether err terminates the whole run rather than one participant's call.
func IsFatalError(ctx workflow.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.As(err, &BudgetExceededError{}) ||
		errors.As(err, &RejectionError{}) || errors.Is(err, errSimulationTimeout))
}
