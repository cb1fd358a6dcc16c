package modelcall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// maxCitations is above the number that citationInstruction requests.
	maxCitations        = 20
	maxCitedQuoteBytes  = 400
	maxCitedPathLength  = 300
	answerInstruction   = `Put your whole answer in "answer". `
	citationInstruction = `In "citations", support your claims about the project with at most 8 passages that you ` +
		`have read: each has the file's "path", and a "quote" of one to three lines, copied exactly, without line ` +
		`numbers. Code checks each quote, and shows the readers which ones are not in their files.`
)

// addCitationSchema adds a list of citations to the request's schema. A plain-text answer becomes a field.
func addCitationSchema(request *llm.Request, callKey string) {
	// Cloud providers reject bounds, and small local models need them.
	textSchema, listBound := `{"type":"string"}`, ""
	if request.Model.Local {
		textSchema, listBound = `{"type":"string","minLength":1}`, `,"maxItems":8`
	}
	name, _, _ := strings.Cut(callKey, "/")
	schema := fmt.Sprintf(`{"title":%q,"type":"object","properties":{"answer":%s},"required":["answer"],`+
		`"additionalProperties":false}`, name, textSchema)
	if request.Schema != nil {
		schema = string(request.Schema.JSON)
	} else {
		request.Prompt += answerInstruction
	}
	// Neither call can fail, since the paths are constant.
	schema, _ = sjson.SetRaw(schema, "properties.citations", fmt.Sprintf(`{"type":"array","items":{"type":"object",`+
		`"properties":{"path":%s,"quote":%[1]s},"required":["path","quote"],"additionalProperties":false}%s}`,
		textSchema, listBound))
	schema, _ = sjson.Set(schema, "required.-1", "citations")
	request.Schema = &llm.Schema{Name: name, JSON: []byte(schema)}
	request.Prompt += citationInstruction
}

// splitCitations separates a reply into its citations and, for a plain-text request, its answer. A reply that
// ignores the schema is an answer with no citations. isValid is false for broken JSON, which cannot be separated.
func splitCitations(reply string) (answer string, citations []gjson.Result, isValid bool) {
	for _, candidate := range slices.Backward(llm.FindAllJSON(reply)) {
		object := gjson.Parse(candidate)
		before, after, _ := strings.CutLast(reply, candidate)
		if rest, isFenced := strings.CutPrefix(strings.TrimSpace(after), "```"); isFenced {
			before, _, _ = strings.CutLast(before, "```")
			after = rest
		}
		prose := strings.TrimSpace(before + after)
		if !object.Get("citations").Exists() && (prose != "" || !object.Get("answer").Exists()) {
			continue
		}
		// gjson would end a string at an unescaped quotation mark, and lose the rest.
		if !gjson.Valid(candidate) {
			return reply, nil, false
		}
		if field := object.Get("answer"); field.Exists() {
			prose = strings.TrimSpace(field.String())
		}
		return prose, object.Get("citations").Array(), true
	}
	return reply, nil, !strings.HasPrefix(strings.TrimLeft(reply, "`json \n{"), `"answer"`)
}

// checkCitations locates each quote in the snapshot, or else in the attachment that has the cited name.
func (c *Caller) checkCitations(ctx context.Context, files *snapshot.Snapshot, shared []payload.Part,
	cited []gjson.Result) (*payload.Citations, error) {
	checked := &payload.Citations{List: []run.Citation{}, OmittedCount: max(0, len(cited)-maxCitations)}
	var lines []string
	for _, item := range cited[:min(len(cited), maxCitations)] {
		name, quote := item.Get("path").String(), item.Get("quote").String()
		path, ranges, err := files.LocateQuote(ctx, name, quote)
		index := slices.IndexFunc(shared,
			func(p payload.Part) bool { return p.Tag == payload.TagFile && p.Name == name })
		if err == nil && len(ranges) == 0 && index >= 0 {
			var attachment string
			attachment, err = c.Texts.Resolve(ctx, shared[index])
			ranges = snapshot.FindQuote(attachment, quote)
		}
		if err != nil {
			return nil, err
		}
		citation := run.Citation{Path: text.TruncateLine(path, maxCitedPathLength), Status: run.CitationMissing,
			Quote: text.TruncateBytes(strings.TrimSpace(quote), maxCitedQuoteBytes)}
		if len(ranges) > 0 {
			citation.Status, citation.Line, citation.EndLine = run.CitationFound, ranges[0].Start, ranges[0].End
		}
		if !slices.Contains(checked.List, citation) {
			checked.List = append(checked.List, citation)
			// Quoting keeps the model's text on one line, where it cannot imitate another citation's status.
			lines = append(lines, fmt.Sprintf("%s %q: %q", strings.ToUpper(string(citation.Status)),
				citation.FormatLocation(), citation.Quote))
		}
	}
	header := "Code looked for this answer's quotes in the project. FOUND: the file has the quote. " +
		"MISSING: it does not, so the claim is unsupported."
	if len(lines) == 0 {
		header = "This answer cites no file of the project."
	}
	checked.Report = c.Texts.Put(strings.Join(append([]string{header}, lines...), "\n"))
	return checked, nil
}
