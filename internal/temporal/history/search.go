package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxMemoSearchBytes bounds the text whose words are copied to the memo, which Temporal rewrites at each workflow task.
const maxMemoSearchBytes = 2 << 10

var redactionMarkerPattern = text.NewLazyRegexp(`\[[\w -]+\]`)

// SearchTerms are case-folded words, which must all occur. They are not matched by a visibility query, because
// Temporal stores search attributes in plaintext, even with a codec key.
type SearchTerms []string

// ParseSearchTerms splits a query into terms.
func ParseSearchTerms(query string) SearchTerms {
	return strings.Fields(text.FoldForSearch(strings.ReplaceAll(query, `"`, " ")))
}

// Match reports whether each term is in one of the texts, which must be folded by text.FoldForSearch.
func (terms SearchTerms) Match(texts ...string) bool {
	return !slices.ContainsFunc(terms, func(term string) bool {
		return !slices.ContainsFunc(texts, func(folded string) bool { return strings.Contains(folded, term) })
	})
}

// GetSummaryWords returns the folded title and id of a run.
func GetSummaryWords(summary run.Summary) string {
	return text.FoldForSearch(summary.Title + "\n" + summary.RunID)
}

// getSearchText returns the question, context, options and attachment names of a request.
func getSearchText(request run.Request) string {
	var texts []string
	var material run.Material
	switch request := request.(type) {
	case *run.Deliberation:
		texts, material = slices.Concat([]string{request.Question}, request.Options), request.Material
	case *run.Govern:
		texts, material = []string{request.UserRequest}, request.Material
	}
	texts = append(append(texts, material.Context), material.Files...)
	for _, attachment := range material.Attachments {
		texts = append(texts, attachment.Name)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// getRequestWords returns the distinct folded words of a request, without the personal data that its title would hide.
func getRequestWords(request run.Request) string {
	content, redact := getSearchText(request), privacy.RedactIdentifiers
	if request.Kind() == run.Governance {
		redact = privacy.Redact
	}
	if redacted := redact(content); redacted != content {
		// A marker such as "[email]" is searchable only if the user wrote it.
		isOriginal := map[string]bool{}
		for _, marker := range redactionMarkerPattern().FindAllString(content, -1) {
			isOriginal[marker] = true
		}
		content = redactionMarkerPattern().ReplaceAllStringFunc(redacted, func(marker string) string {
			if isOriginal[marker] {
				return marker
			}
			return " "
		})
	}
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(text.FoldForSearch(content)))), " ")
}

// NewOrigin returns an Origin with the search fields of request.
func NewOrigin(request run.Request) Origin {
	content := getSearchText(request)
	origin := Origin{IsTitleComplete: content == request.Title()}
	// A memo field is immutable, so it could not be redacted if a model later finds a name in a governed request.
	if !origin.IsTitleComplete && request.Kind().IsStrategy() && len(content) <= maxMemoSearchBytes {
		origin.SearchWords = getRequestWords(request)
	}
	return origin
}

// HasAllSearchWords reports whether the memo makes reading the request unnecessary.
func (o Origin) HasAllSearchWords() bool { return o.IsTitleComplete || o.SearchWords != "" }

// ReadRequestWords returns the searchable words of an execution's request. It reads the history only if the memo lacks
// them.
func (r Reader) ReadRequestWords(
	ctx context.Context, execution string, summary run.Summary, origin Origin,
) (string, error) {
	var request run.Request
	switch {
	case origin.HasAllSearchWords() || summary.Title == EncryptedTitle:
		return origin.SearchWords, nil
	case summary.Kind.IsStrategy():
		request = &run.Deliberation{}
	case summary.Kind == run.Governance:
		request = &run.Govern{}
	default:
		return "", nil
	}
	err := r.ReadInput(ctx, summary.RunID, execution, request)
	switch {
	// The run may have just been deleted, and input from Temporal's CLI may have any shape.
	case IsNotFound(err) || errors.Is(err, converter.ErrUnableToDecode):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("search run %s: %w", summary.RunID, err)
	// A title that differs from the request's hides data that a model found, and that Redact would miss.
	case summary.Kind == run.Governance && summary.Title != request.Title():
		return "", nil
	}
	return getRequestWords(request), nil
}
