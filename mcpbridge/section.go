package mcpbridge

import (
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
)

// getSection returns the part of a run at a path such as "advisorResponses/0".
// Content over maxReplyTokens is returned as paginated text.
func getSection(envelope run.Envelope, path string, page int) (any, error) {
	envelope = controls.TranslateEnvelope(redactEnvelope(envelope), controls.MCP)
	value, err := convertToJSONObject(envelope)
	if err != nil {
		return nil, err
	}
	if result, ok := value["result"].(map[string]any); ok {
		maps.Copy(value, result)
	}
	if waiting := envelope.WaitingFor; waiting != nil && waiting.Simulation != nil {
		value["texts"] = indexTextsByName(*waiting.Simulation)
	}
	value["transcript"] = markdown.FormatReport(envelope)
	content, err := run.GetValueAtPath(value, strings.FieldsFunc(path,
		func(r rune) bool { return strings.ContainsRune("/.[]", r) }))
	if err != nil {
		return nil, err
	}
	reply := map[string]any{"runId": envelope.RunID, "status": envelope.Status, "section": path, "content": content}
	if page <= 1 && estimateJSONTokens(content) <= maxReplyTokens {
		return reply, nil
	}
	fullText, isText := content.(string)
	if !isText {
		if fullText, err = encodeJSON(content); err != nil {
			return nil, err
		}
	}
	pages := splitIntoPages(fullText)
	page = max(page, 1)
	if page > len(pages) {
		return nil, run.Invalid("that section ends at page %d", len(pages))
	}
	reply["content"], reply["page"], reply["pages"] = pages[page-1], page, len(pages)
	if page < len(pages) {
		reply["next"] = fmt.Sprintf("Ask for page %d of this section for more.", page+1)
	}
	return reply, nil
}

// splitIntoPages splits fullText into pages of at most maxReplyTokens, measured after JSON escaping.
func splitIntoPages(fullText string) (pages []string) {
	const chunkBytes = 256
	start, pageTokens := 0, 0
	for offset := 0; offset < len(fullText); {
		end := min(offset+chunkBytes, len(fullText))
		for end < len(fullText) && !utf8.RuneStart(fullText[end]) {
			end++
		}
		chunkTokens := estimateJSONTokens(fullText[offset:end])
		pageTokens += chunkTokens
		if pageTokens > maxReplyTokens {
			pages, start, pageTokens = append(pages, fullText[start:offset]), offset, chunkTokens
		}
		offset = end
	}
	return append(pages, fullText[start:])
}
