package modelcall

import (
	"context"
	"strings"
	"sync"
	"unicode"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

const maxDraftBytes = 8 << 10

type progressTracker struct {
	mu       sync.Mutex
	progress payload.Progress
	attempt  int32
	draft    strings.Builder
}

// resumeProgress restores the Progress of the previous attempt. An attempt without one ended
// in a crash and may have been billed, so its usage is estimated.
func resumeProgress(ctx context.Context, call payload.Call, request llm.Request) *progressTracker {
	tracker := &progressTracker{attempt: activity.GetInfo(ctx).Attempt}
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &tracker.progress) // On error, all earlier attempts are estimated.
	}
	for ; tracker.progress.LastCountedAttempt < tracker.attempt-1; tracker.progress.LastCountedAttempt++ {
		unreportedUsage := llm.Usage{InputTokens: llm.EstimateTokens(request.Shared + request.Prompt),
			OutputTokens: llm.EstimateTokens(tracker.progress.Draft), Estimated: true}
		if call.Loop != nil {
			unreportedUsage.InputTokens += call.Loop.AddedTokens
		}
		tracker.progress.Usage = tracker.progress.Usage.Plus(request.Model.CalculateUsage(unreportedUsage))
		tracker.progress.Draft = ""
	}
	return tracker
}

func (t *progressTracker) startReporting(ctx context.Context, keys []string) (stop func()) {
	return heartbeat.Start(ctx, func() any {
		t.mu.Lock()
		progress, draft := t.progress, t.draft.String()
		t.mu.Unlock()
		// Drop the last word: it may be a partial secret, which no masking rule matches.
		completeWords := draft[:strings.LastIndexFunc(draft,
			func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII })+1]
		masked, _ := secrets.Mask(completeWords, keys...)
		progress.Draft = strings.ToValidUTF8(masked[max(0, len(masked)-maxDraftBytes):], "")
		return progress
	})
}

func (t *progressTracker) appendDraft(delta string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.draft.WriteString(delta)
}

func (t *progressTracker) addUsage(billedUsage run.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress.Usage = t.progress.Usage.Plus(billedUsage)
}

func (t *progressTracker) recordFailure(fault llm.Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress.Failures++
	if fault == llm.Truncated {
		t.progress.TruncationCount++
	}
}

// getProgress returns the Progress to report if the attempt ends now.
func (t *progressTracker) getProgress() payload.Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	progress := t.progress
	progress.LastCountedAttempt, progress.Draft = t.attempt, ""
	return progress
}
