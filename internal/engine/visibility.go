package engine

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/conclave/conclave/internal/datadir"
)

// visibilitySource is a runindex.Source that reads Temporal's visibility table directly, because Temporal's API has no
// change feed. It relies on two properties of the table: a new row gets the highest rowid, and the row of a closed
// execution changes only by deletion.
type visibilitySource struct {
	db *sql.DB
	// state is as of the last successful read.
	state visibilityState
}

type visibilityState struct {
	rowCount, maxRowID int64
	// lastExecution identifies the row at maxRowID, since SQLite reuses the rowid of a deleted last row.
	lastExecution string
	openRowIDs    []int64
}

// ReadChanges implements runindex.Source.
func (s *visibilitySource) ReadChanges(ctx context.Context) ([]*workflowpb.WorkflowExecutionInfo, bool, error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	defer tx.Rollback() //nolint:errcheck // It only reads.
	// No row was deleted if the last known row and the number of rows up to it are unchanged.
	var isIntact bool
	err = tx.QueryRowContext(ctx, `SELECT
		EXISTS (SELECT 1 FROM executions_visibility WHERE rowid = ?1 AND run_id = ?2)
		AND (SELECT count(*) FROM executions_visibility) -
			(SELECT count(*) FROM executions_visibility WHERE rowid > ?1) = ?3`,
		s.state.maxRowID, s.state.lastExecution, s.state.rowCount).Scan(&isIntact)
	if err != nil {
		return nil, false, err
	}
	var state visibilityState
	if isIntact {
		state = s.state
	}
	executions, err := state.readRows(ctx, tx)
	if err == nil {
		s.state = state
	}
	return executions, !isIntact, err
}

// readRows returns the top-level executions in the new and the open rows, and advances the state.
func (s *visibilityState) readRows(ctx context.Context, tx *sql.Tx) ([]*workflowpb.WorkflowExecutionInfo, error) {
	openRowIDs, _ := json.Marshal(s.openRowIDs) // Integers always marshal.
	const selectRows = `SELECT rowid, workflow_id, run_id, workflow_type_name, status, start_time, close_time, memo,
		parent_workflow_id IS NULL
			AND replace(namespace_id, '-', '') = (SELECT lower(hex(id)) FROM namespaces WHERE name = ?1)
		FROM executions_visibility WHERE `
	rows, err := tx.QueryContext(ctx,
		selectRows+`rowid IN (SELECT value FROM json_each(?2)) UNION ALL `+selectRows+`rowid > ?3`,
		datadir.Namespace, string(openRowIDs), s.maxRowID)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var executions []*workflowpb.WorkflowExecutionInfo
	previousMaxRowID := s.maxRowID
	for s.openRowIDs = nil; rows.Next(); {
		info := &workflowpb.WorkflowExecutionInfo{
			Execution: &commonpb.WorkflowExecution{}, Type: &commonpb.WorkflowType{}, Memo: &commonpb.Memo{},
		}
		var rowID int64
		var startTime, closeTime sql.NullTime
		var memo sql.RawBytes
		var isTopLevel bool
		if err := rows.Scan(&rowID, &info.Execution.WorkflowId, &info.Execution.RunId, &info.Type.Name, &info.Status,
			&startTime, &closeTime, &memo, &isTopLevel); err != nil {
			return nil, err
		}
		if rowID > previousMaxRowID {
			s.rowCount++
		}
		if rowID > s.maxRowID {
			s.maxRowID, s.lastExecution = rowID, info.Execution.RunId
		}
		if !isTopLevel {
			continue
		}
		if err := info.Memo.Unmarshal(memo); err != nil {
			return nil, fmt.Errorf("decode the memo of %s: %w", info.Execution.WorkflowId, err)
		}
		info.StartTime, info.CloseTime = timestamppb.New(startTime.Time), timestamppb.New(closeTime.Time)
		if info.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			s.openRowIDs = append(s.openRowIDs, rowID)
		}
		executions = append(executions, info)
	}
	return executions, rows.Err()
}
