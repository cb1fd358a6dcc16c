package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// getScope returns the scope of a check or a sequence, or nil.
func getScope(request run.Request) *run.Scope {
	switch request := request.(type) {
	case *run.CheckRequest:
		return &request.Scope
	case *run.SequenceRequest:
		return &request.Scope
	}
	return nil
}

// newOrigin must be called before the request is given a generated id.
func newOrigin(ctx context.Context, request run.Request) history.Origin {
	origin := history.NewOrigin(request)
	// Only an id that the caller chose is reused, and a staged scope is identified by the request itself.
	if scope := getScope(request); scope != nil && scope.Staged == nil && request.Base().ID != "" {
		// A run without a fingerprint still starts; only the reuse of its id is refused.
		origin.Fingerprint, _ = attachments.ComputeFingerprint(ctx, request.Base().ProjectPath, *scope)
	}
	return origin
}

// getOrigin returns the latest execution's origin, with StartedAt always set.
func (conn *serverConnection) getOrigin(ctx context.Context, info *workflowpb.WorkflowExecutionInfo) history.Origin {
	origin, exists := conn.GetOrigin(info)
	if !exists {
		id := info.GetExecution().GetWorkflowId()
		// A cluster may refuse or throttle listing, which must not make the run unreadable.
		startTimes, _ := conn.FindStartTimes(ctx, id)
		origin.StartedAt = startTimes[id]
	}
	origin.StartedAt = getEarliestTime(origin.StartedAt, info.GetStartTime().AsTime())
	return origin
}

// setDates completes the dates, which a terminated run and a run of an earlier release do not record.
func (conn *serverConnection) setDates(
	ctx context.Context, envelope *run.Envelope, info *workflowpb.WorkflowExecutionInfo,
) {
	envelope.StartedAt = getEarliestTime(envelope.StartedAt, conn.getOrigin(ctx, info).StartedAt)
	if envelope.EndedAt.IsZero() && !envelope.Status.Open() && info.GetCloseTime() != nil {
		envelope.EndedAt = info.GetCloseTime().AsTime()
	}
}

// getEarliestTime ignores a zero time.
func getEarliestTime(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// getIfSameInput returns the run that already has the request's id, unless its input differs.
func (conn *serverConnection) getIfSameInput(
	ctx context.Context, request run.Request, origin history.Origin,
) (run.Envelope, error) {
	id := request.Base().ID
	description, err := conn.DescribeRun(ctx, id)
	if err != nil {
		return run.Envelope{}, err
	}
	difference, err := conn.findDifference(ctx, description.GetWorkflowExecutionInfo(), request, origin)
	if err != nil {
		return run.Envelope{}, fmt.Errorf("compare the request with run %s: %w", id, err)
	}
	if difference != "" {
		return run.Envelope{}, run.Invalid("run id %q is already in use, and %s; choose another id, "+
			"or see that run with `conclave show %[1]s`", id, difference)
	}
	return conn.readEnvelope(ctx, description)
}

// findDifference describes how a stored run's input differs from request, or returns "".
func (conn *serverConnection) findDifference(
	ctx context.Context, info *workflowpb.WorkflowExecutionInfo, request run.Request, origin history.Origin,
) (string, error) {
	if kind := conn.DecodeSummary(info).Kind; kind != request.Kind() {
		return fmt.Sprintf("that run's kind is %s", cmp.Or(string(kind), info.GetType().GetName())), nil
	}
	// A retry may have changed the models, so the first execution has the request to compare with.
	id, firstExecution := request.Base().ID, ""
	for execution, err := range conn.IterateExecutions(ctx, id, info.GetExecution().GetRunId()) {
		if err != nil {
			return "", err
		}
		firstExecution = execution
	}
	stored := reflect.New(reflect.TypeOf(request).Elem()).Interface()
	if err := conn.ReadInput(ctx, id, firstExecution, stored); err != nil {
		return "", err
	}
	fields, err := findChangedFields(stored, request)
	if err != nil || len(fields) > 0 {
		return "that run has other input (" + strings.Join(fields, ", ") + ")", err
	}
	storedOrigin, _ := conn.GetOrigin(info)
	switch scope := getScope(request); {
	case scope == nil || scope.Staged != nil:
		return "", nil
	case storedOrigin.Fingerprint == "" || origin.Fingerprint == "":
		return "its files cannot be compared with the current ones", nil
	case storedOrigin.Fingerprint != origin.Fingerprint:
		return "the commit or the files have changed since that run", nil
	}
	return "", nil
}

// findChangedFields lists the JSON keys in which two requests differ, apart from the caller's environment and cap.
func findChangedFields(stored, requested any) (changed []string, err error) {
	var fields [2]map[string]any
	for i, request := range []any{stored, requested} {
		encoded, err := json.Marshal(request)
		if err == nil {
			err = json.Unmarshal(encoded, &fields[i])
		}
		if err != nil {
			return nil, err
		}
	}
	ignored := []string{"settingsId", "resumes", "warnings", "signature", "projectPath", "maxCost", "language", "hook"}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(fields[0])), slices.Collect(maps.Keys(fields[1]))) {
		if !slices.Contains(ignored, key) && !reflect.DeepEqual(fields[0][key], fields[1][key]) {
			changed = append(changed, key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(changed))), nil
}
