package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/conclave/conclave/run"
)

const decisionTimeout = time.Minute

// conflictError is a valid decision that the run did not accept.
type conflictError struct{ error }

// errUnconfirmedDiscard is returned for an approval that would drop the text typed under Revise.
var errUnconfirmedDiscard = run.Invalid("you typed new text under Revise, and Approve does not use it. " +
	"Choose Revise to send the text, or confirm that it is to be discarded")

// decisionDeduplicator makes repeated submissions of one decision idempotent.
type decisionDeduplicator struct {
	mutex sync.Mutex
	// submissions holds, by digest, the decisions that are in flight or were accepted.
	submissions map[string]func() error
}

// submitOnce calls submit, unless the same decision is in flight or was accepted; it then returns that result.
func (d *decisionDeduplicator) submitOnce(runID string, decision run.Decision, submit func() error) error {
	encoded, err := json.Marshal(decision)
	if err != nil {
		return run.Invalid("invalid decision: %v", err)
	}
	digest := run.Digest(runID, string(encoded))
	d.mutex.Lock()
	submission, exists := d.submissions[digest]
	if !exists {
		submission = sync.OnceValue(func() error {
			err := submit()
			if err != nil {
				d.mutex.Lock()
				defer d.mutex.Unlock()
				delete(d.submissions, digest)
			}
			return err
		})
		d.submissions[digest] = submission
	}
	d.mutex.Unlock()
	return submission()
}

func (s *server) handleDecision(w http.ResponseWriter, r *http.Request) error {
	f, err := readForm(w, r)
	decision := f.parseDecision()
	if err := cmp.Or(err, f.firstError); err != nil {
		return s.renderRun(w, r, f.Values, err)
	}
	id := r.PathValue("id")
	err = s.decisions.submitOnce(id, decision, func() error {
		// A second click cancels the first request, and then waits for this result.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), decisionTimeout)
		defer cancel()
		return s.submitDecision(ctx, id, decision)
	})
	if err != nil {
		return s.renderRun(w, r, f.Values, err)
	}
	return s.redirect(w, r, GetRunPath(id)+"?"+url.Values{answeredParameter: {decision.ReviewID}}.Encode())
}

func (s *server) submitDecision(ctx context.Context, runID string, decision run.Decision) error {
	envelope, err := s.client.Get(ctx, runID)
	if err != nil {
		return err
	}
	if review := envelope.Review(); review != nil && review.Signed {
		return run.Invalid("this review requires a signed decision; submit it with the CLI")
	}
	outcome, err := s.client.Decide(ctx, runID, decision)
	if err == nil && !outcome.Stood {
		return conflictError{errors.New(outcome.Message)}
	}
	return err
}

// parseDecision reads the fields that apply to the selected decision type.
func (f *form) parseDecision() run.Decision {
	decision := run.Decision{
		ReviewID: f.Get("reviewId"), Decision: run.Ruling(f.Get("decision")),
		Reviewer: f.getLine("reviewer"), Comment: f.getText("comment"),
	}
	// Without a review id, the decision would apply to whichever review is currently open.
	if decision.ReviewID == "" {
		f.recordError(run.Invalid("the decision requires a reviewId, to identify which review it answers"))
	}
	hasText := f.getLine("text") != ""
	switch decision.Decision {
	case run.Approve:
		decision.MaxCost, decision.ForSession = f.parseUSD("maxCost"), f.Has("forSession")
		if hasText && !f.Has("discardText") {
			f.recordError(errUnconfirmedDiscard)
		}
	case run.Revise:
		if hasText {
			decision.Text = f.getText("text")
		}
	}
	return decision
}
