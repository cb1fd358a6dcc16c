// Package textstore resolves the text references in a run's activity inputs.
package textstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/singleflight"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// Store caches texts by their hash. The history of the run that created a text is its durable copy.
type Store struct {
	history   history.Reader
	cache     textCache
	loadGroup singleflight.Group
}

// New returns an empty Store that loads missing texts through reader.
func New(reader history.Reader) *Store { return &Store{history: reader} }

// Put caches body under its hash. The caller must include the Text in its activity result.
func (s *Store) Put(body string) payload.Text {
	// JSON would replace invalid bytes, and the history's copy would differ from the cache's.
	body = strings.ToValidUTF8(body, "\uFFFD")
	sum := sha256.Sum256([]byte(body))
	text := payload.Text{Ref: hex.EncodeToString(sum[:12]), Body: body, Tokens: llm.EstimateTokens(body)}
	s.cache.put(text)
	return text
}

// RenderPrompt joins parts into a prompt. question gives anonymization the subject of the answers.
func (s *Store) RenderPrompt(ctx context.Context, parts []payload.Part, question string) (string, error) {
	var prompt strings.Builder
	for _, part := range parts {
		body, err := s.Resolve(ctx, part)
		if err != nil {
			return "", err
		}
		if len(part.AuthorNames) > 0 {
			body = participants.Anonymize(body, part.AuthorNames, question)
		}
		prompt.WriteString(part.Render(part.FormatBody(body)))
	}
	return prompt.String(), nil
}

// Resolve returns the literal or referenced text of part.
func (s *Store) Resolve(ctx context.Context, part payload.Part) (string, error) {
	if part.Ref == "" {
		return part.Text, nil
	}
	return s.Load(ctx, activity.GetInfo(ctx).WorkflowExecution, part.Ref)
}

// Load finds a text in the cache, or else in an execution's history.
func (s *Store) Load(ctx context.Context, execution workflow.Execution, ref string) (string, error) {
	if body, ok := s.cache.get(ref); ok {
		return body, nil
	}
	found, err, _ := s.loadGroup.Do(execution.RunID+ref, func() (any, error) {
		results, err := s.history.ListActivityResults(ctx, execution.ID, execution.RunID)
		if err != nil {
			return nil, err
		}
		texts := map[string]string{}
		for _, result := range results {
			var value any
			if err := s.history.Converter.FromPayloads(result.Payloads, &value); err != nil {
				return nil, err
			}
			s.collectTexts(value, texts)
		}
		return texts, nil
	})
	if err != nil {
		return "", err
	}
	body, ok := found.(map[string]string)[ref]
	if !ok {
		return "", fmt.Errorf("text %s is not in the run's history", ref)
	}
	return body, nil
}

// collectTexts finds every Text in decoded JSON, whichever activity returned it.
func (s *Store) collectTexts(value any, texts map[string]string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.collectTexts(item, texts)
		}
	case map[string]any:
		// Recompute the hash, so that a tool's output cannot spoof another text's ref.
		if body, ok := value["body"].(string); ok && value["ref"] != nil {
			texts[s.Put(body).Ref] = body
		}
		for _, member := range value {
			s.collectTexts(member, texts)
		}
	}
}

// generationBytes bounds each of the cache's two generations.
const generationBytes = 16 << 20

// textCache keeps recently used texts, by their hash.
type textCache struct {
	mu                sync.Mutex
	current, previous map[string]string
	currentBytes      int
}

func (c *textCache) put(text payload.Text) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.current[text.Ref]; ok {
		return
	}
	if c.current == nil || c.currentBytes > generationBytes {
		c.previous, c.current, c.currentBytes = c.current, map[string]string{}, 0
	}
	const entryOverhead = 128
	c.current[text.Ref] = text.Body
	c.currentBytes += len(text.Body) + entryOverhead
}

func (c *textCache) get(ref string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if body, ok := c.current[ref]; ok {
		return body, true
	}
	body, ok := c.previous[ref]
	return body, ok
}
