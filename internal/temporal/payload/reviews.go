package payload

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/run"
)

// Activity type names for reviews and sequence steps.
const (
	ActivityStoreExhibits    = "StoreExhibits"
	ActivityStoreChildResult = "StoreChildResult"
)

// SignalCancelledBy carries the name of the caller that is about to cancel a run with an open review.
const SignalCancelledBy = "cancelledBy"

// BriefRequest is the input of BuildBrief.
type BriefRequest struct {
	SettingsID string       `json:"settingsId,omitempty"`
	Severity   run.Severity `json:"severity"`
	// Summary is Markdown, and Subject is plain text.
	Summary string `json:"summary"`
	Subject string `json:"subject,omitempty"`
	// Approval is the result of FillParams for an approval step. It replaces Exhibits.
	Approval json.RawMessage `json:"approval,omitempty"`
	// KeepsPersonalData masks only secrets, because the reviewer must see the exact call.
	KeepsPersonalData bool `json:"keepsPersonalData,omitempty"`
	ExhibitRequest
}

// Brief is a reviewer's brief, with the review rules from the current policy.
type Brief struct {
	// Markdown, Summary and Subject are the Brief, Summary and Subject of a [run.Review].
	Markdown string `json:"markdown"`
	Summary  string `json:"summary,omitempty"`
	Subject  string `json:"subject,omitempty"`
	StoredExhibits
	Level     governance.Level   `json:"level"`
	Reviewers []signing.Identity `json:"reviewers,omitempty"`
}

// ExhibitRequest references texts that are shown to a reviewer, or that a reviewer wrote.
type ExhibitRequest struct {
	// Exhibits are unredacted, except those tagged TagRedacted.
	Exhibits []Part `json:"exhibits,omitempty"`
	// RedactValues lists personal data that the detector cannot find.
	RedactValues []string `json:"withhold,omitempty"`
	// Placeholders refers to the run's placeholders, which an edit can keep and have restored.
	Placeholders []Part `json:"placeholders,omitempty"`
	// StoredRefs lists the texts that earlier reviews stored.
	StoredRefs []string `json:"storedRefs,omitempty"`
	// UseOutputStore keeps long texts out of the history. The worker and its callers must share a data directory.
	UseOutputStore bool `json:"useOutputStore,omitempty"`
}

// TagRedacted marks an exhibit that already has placeholders in place of personal data.
const TagRedacted = "screened"

// StoredExhibits is the result of an ExhibitRequest.
type StoredExhibits struct {
	Exhibits []run.Exhibit `json:"exhibits,omitempty"`
	// Texts holds the full texts that are not stored elsewhere. Clients read them from the history.
	Texts []Text `json:"texts,omitempty"`
	// Redactions is as in [run.Review].
	Redactions []string `json:"redactions,omitempty"`
}

// TruncateExhibits returns copies whose texts total at most maxBytes. The longest are truncated first.
func TruncateExhibits(exhibits []run.Exhibit, maxBytes int) []run.Exhibit {
	exhibits = slices.Clone(exhibits)
	bySize := make([]*run.Exhibit, len(exhibits))
	for i := range exhibits {
		bySize[i] = &exhibits[i]
	}
	slices.SortStableFunc(bySize, func(a, b *run.Exhibit) int { return cmp.Compare(len(a.Text), len(b.Text)) })
	for i, exhibit := range bySize {
		if maxShareBytes := maxBytes / (len(bySize) - i); len(exhibit.Text) > maxShareBytes {
			exhibit.Text = strings.Clone(strings.ToValidUTF8(exhibit.Text[:maxShareBytes], ""))
		}
		maxBytes -= len(exhibit.Text)
	}
	return exhibits
}
