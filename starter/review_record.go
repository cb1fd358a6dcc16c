package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// lateAnswerPrefix starts the output keys of the answers that arrived after their run had closed.
const lateAnswerPrefix = "late-answer-"

// LoadReviews returns the run with the full text of every exhibit, in its open review and its audit
// trail, and with the answers that arrived after it had closed.
func (c *Client) LoadReviews(ctx context.Context, envelope run.Envelope) (run.Envelope, error) {
	if len(envelope.Audit) == 0 && envelope.Review() == nil {
		return envelope, nil
	}
	envelope, truncated := cloneExhibits(envelope)
	err := c.runWithRunConnection(ctx, envelope.RunID, func(ctx context.Context, conn *serverConnection) error {
		if review := envelope.Review(); review != nil && review.RunID != "" {
			if err := c.loadExhibits(ctx, conn, review.RunID, truncated); err != nil {
				return err
			}
		}
		return errors.Join(c.addLateAnswers(conn, &envelope), c.loadExhibits(ctx, conn, envelope.RunID, truncated))
	})
	return envelope, err
}

// cloneExhibits returns a copy that shares no exhibit with envelope, and pointers to the copy's truncated exhibits.
func cloneExhibits(envelope run.Envelope) (clone run.Envelope, truncated []*run.Exhibit) {
	cloneList := func(exhibits []run.Exhibit) []run.Exhibit {
		exhibits = slices.Clone(exhibits)
		for i := range exhibits {
			if exhibits[i].IsTruncated() {
				truncated = append(truncated, &exhibits[i])
			}
		}
		return exhibits
	}
	if open := envelope.Review(); open != nil {
		wait, review := *envelope.WaitingFor, *open
		review.Exhibits = cloneList(review.Exhibits)
		wait.Review, envelope.WaitingFor = &review, &wait
	}
	envelope.Audit = slices.Clone(envelope.Audit)
	for i, entry := range envelope.Audit {
		envelope.Audit[i].Exhibits = cloneList(entry.Exhibits)
	}
	return envelope, truncated
}

func (c *Client) getOutputStore(conn *serverConnection) outputs.Store {
	return outputs.Store{Home: c.engine.Home, Converter: conn.Converter}
}

// loadExhibits reads each text from the run's stored outputs, or else from its history.
func (c *Client) loadExhibits(ctx context.Context, conn *serverConnection, id string, exhibits []*run.Exhibit) error {
	var historyTexts map[string]string
	for _, exhibit := range exhibits {
		err := c.getOutputStore(conn).GetKeyed(id, exhibit.Ref, &exhibit.Text)
		if err == nil {
			continue
		}
		if !errors.Is(err, os.ErrNotExist) {
			return err
		}
		if historyTexts == nil {
			if historyTexts, err = conn.readExhibitTexts(ctx, id); err != nil {
				return err
			}
		}
		// A text that is unavailable (its execution expired, or it is in another machine's home) stays truncated.
		if body, found := historyTexts[exhibit.Ref]; found {
			exhibit.Text = body
		}
	}
	return nil
}

// readExhibitTexts returns the exhibit texts of all of a run's executions, by ref.
func (conn *serverConnection) readExhibitTexts(ctx context.Context, id string) (map[string]string, error) {
	_, latest, err := conn.GetLatestExecution(ctx, id)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for execution, err := range conn.IterateExecutions(ctx, id, latest) {
		if err != nil {
			return nil, err
		}
		results, err := conn.ListActivityResults(ctx, id, execution)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			if result.Activity != payload.ActivityBuildBrief && result.Activity != payload.ActivityStoreExhibits {
				continue
			}
			var stored payload.StoredExhibits
			if err := conn.Converter.FromPayloads(result.Payloads, &stored); err != nil {
				return nil, fmt.Errorf("read the exhibits of %s: %w", id, err)
			}
			for _, text := range stored.Texts {
				texts[text.Ref] = text.Body
			}
		}
	}
	return texts, nil
}

// addLateAnswers merges into the audit trail the entries that arrived after the run's history became immutable.
func (c *Client) addLateAnswers(conn *serverConnection, envelope *run.Envelope) error {
	if len(envelope.Audit) == 0 {
		return nil
	}
	store := c.getOutputStore(conn)
	for _, key := range store.ListKeys(envelope.RunID, lateAnswerPrefix) {
		var late run.AuditEntry
		if err := store.GetKeyed(envelope.RunID, key, &late); err != nil {
			return err
		}
		if _, found := findAuditEntry(*envelope, late.Nonce); !found {
			envelope.Audit = append(envelope.Audit, late)
			slices.SortStableFunc(envelope.Audit, func(a, b run.AuditEntry) int { return a.At.Compare(b.At) })
		}
	}
	return nil
}
