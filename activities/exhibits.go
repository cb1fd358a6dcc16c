package activities

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// exhibitPreviewBytes bounds the total inline text of an open review's exhibits.
	exhibitPreviewBytes  = 48 << 10
	maxExhibitNameLength = 300
)

// StoreExhibits redacts a reviewer's edit and comment, and stores them for the audit trail.
func (a *Activities) StoreExhibits(ctx context.Context,
	request payload.ExhibitRequest) (payload.StoredExhibits, error) {
	return a.buildExhibits(ctx, request, newRedactor(nil, request.RedactValues))
}

func (a *Activities) getOutputStore() outputs.Store {
	return outputs.Store{Home: a.home, Converter: a.history.Converter}
}

func (a *Activities) buildExhibits(ctx context.Context, request payload.ExhibitRequest,
	redactor redactor) (payload.StoredExhibits, error) {
	placeholders, err := a.loadPlaceholders(ctx, request.Placeholders)
	if err != nil {
		return payload.StoredExhibits{}, err
	}
	knownCount := len(placeholders.Entries)
	redactor.placeholders = placeholders
	var stored payload.StoredExhibits
	for _, part := range request.Exhibits {
		body, err := a.texts.Resolve(ctx, part)
		if err != nil {
			return payload.StoredExhibits{}, err
		}
		if knownCount > 0 && part.Tag != payload.TagRedacted {
			body = placeholders.Hide(body)
		}
		redacted := a.texts.Put(redactor.redact(body))
		stored.Exhibits = append(stored.Exhibits, run.Exhibit{
			Name: text.TruncateLine(redactor.redact(part.Name), maxExhibitNameLength),
			Text: redacted.Body, Bytes: len(redacted.Body), Ref: redacted.Ref,
		})
	}
	// Placeholders added here are not in the run's state, so the run cannot restore them.
	for _, added := range placeholders.Entries[knownCount:] {
		redactor.insertedMarkers["["+added.Name+"]"] = true
	}
	stored.Redactions = redactor.listMarkers(placeholders.ListPersonalEntries())
	if stored.Texts, err = a.storeExhibitTexts(ctx, request, stored.Exhibits); err != nil {
		return payload.StoredExhibits{}, err
	}
	stored.Exhibits = payload.TruncateExhibits(stored.Exhibits, exhibitPreviewBytes)
	return stored, nil
}

// storeExhibitTexts returns the texts that the activity's result must carry.
func (a *Activities) storeExhibitTexts(ctx context.Context, request payload.ExhibitRequest,
	exhibits []run.Exhibit) ([]payload.Text, error) {
	var texts []payload.Text
	totalBytes := 0
	for _, exhibit := range exhibits {
		if !slices.Contains(request.StoredRefs, exhibit.Ref) {
			request.StoredRefs = append(request.StoredRefs, exhibit.Ref)
			texts = append(texts, payload.Text{Ref: exhibit.Ref, Body: exhibit.Text})
			totalBytes += exhibit.Bytes
		}
	}
	if !request.UseOutputStore || totalBytes <= maxInlineParamBytes {
		return texts, nil
	}
	runID := activity.GetInfo(ctx).WorkflowExecution.ID
	for _, fullText := range texts {
		if err := a.getOutputStore().PutKeyed(runID, fullText.Ref, fullText.Body); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// redactionMarker matches what redact puts in place of a value, such as "[email]".
var redactionMarker = text.NewLazyRegexp(`\[[a-z_]+\]`)

// redactor removes personal data and secrets, and tracks the markers that it inserts.
type redactor struct {
	keys, redactValues []string
	// placeholders holds the values that the run found in its other texts.
	placeholders privacy.Placeholders
	// keepsPersonalData limits the redactor to secrets.
	keepsPersonalData bool
	// insertedMarkers holds the markers that replace a value. literalMarkers holds those already in the input.
	insertedMarkers, literalMarkers map[string]bool
}

func newRedactor(keys, redactValues []string) redactor {
	return redactor{keys: keys, redactValues: redactValues, insertedMarkers: map[string]bool{},
		literalMarkers: map[string]bool{}}
}

func (r redactor) redact(body string) string {
	if r.keepsPersonalData {
		masked, _ := secrets.Mask(body, r.keys...)
		return masked
	}
	redacted := r.placeholders.RedactKnown(redactText(body, r.keys, r.redactValues))
	counts := map[string]int{}
	for _, marker := range redactionMarker().FindAllString(body, -1) {
		counts[marker]++
		r.literalMarkers[marker] = true
	}
	for _, marker := range redactionMarker().FindAllString(redacted, -1) {
		counts[marker]--
		if counts[marker] < 0 {
			r.insertedMarkers[marker] = true
		}
	}
	return redacted
}

// listMarkers includes the markers of the run's personal data, which its title and audit trail show.
func (r redactor) listMarkers(personal []privacy.Placeholder) []string {
	markers := maps.Clone(r.insertedMarkers)
	for _, entry := range personal {
		if marker := "[" + entry.Type + "]"; !r.literalMarkers[marker] {
			markers[marker] = true
		}
	}
	return slices.Sorted(maps.Keys(markers))
}

func redactText(body string, keys, redactValues []string) string {
	body, _ = secrets.Mask(body, keys...)
	body = privacy.Redact(body)
	for _, value := range redactValues {
		body = strings.ReplaceAll(body, value, "["+privacy.TypeExplicit+"]")
	}
	return body
}
