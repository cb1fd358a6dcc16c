package docgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// symbolsPerRequest keeps a reply below the model's output token limit.
const symbolsPerRequest = 30

const commentPrompt = `Here is code from %s, with line numbers:
%s

Write the documentation of each declaration listed below. Say what a caller needs to know: purpose, meaning of the inputs and the result, errors and side effects. State only what the code shows, and be brief.
Give plain text in lines of at most 80 characters, with no comment markers or quotes around it; a program inserts it. %s

Give each declaration's line number with its text:
%s`

const commentSchema = `{"type":"object","additionalProperties":false,"required":["comments"],"properties":{"comments":{"type":"array","items":
	{"type":"object","additionalProperties":false,"required":["line","text"],"properties":{"line":{"type":"integer"},"text":{"type":"string"}}}}}}`

type commentReply struct {
	Comments []struct {
		Line int
		Text string
	}
}

// Comments is the result of generate_jsdoc.
type Comments struct {
	File string `json:"file"`
	// Documented lists the declarations to which a comment was added.
	Documented []string `json:"documented"`
	generate.Patch
	generate.Report
}

func generateComments(ctx context.Context, env toolkit.Env, args spec.GenerateCommentsArguments) (*Comments, error) {
	file, err := generate.OpenSource(env, args.FilePath)
	if err != nil {
		return nil, err
	}
	if _, ok := adapters[file.Language]; !ok {
		return nil, file.NewUnsupportedError()
	}
	if err := errors.Join(file.CheckPatchable(), env.ValidateNewPath(args.OutputPath),
		generate.CheckSize(file.Path, file.Text)); err != nil {
		return nil, err
	}
	result := &Comments{File: file.Path, Documented: []string{}, Patch: generate.Patch{Content: file.RawContent}}
	var edits []generate.Edit
	targets := findUndocumentedSymbols(file, args.IncludePrivate, &result.Report)
	for start := 0; start < len(targets); start += symbolsPerRequest {
		end := min(start+symbolsPerRequest, len(targets))
		// Each request includes only its own line range, so the cost is linear in the file length.
		first, last := 1, len(file.Lines)
		if start > 0 {
			first = targets[start].Line
		}
		if end < len(targets) {
			last = targets[end].Line
		}
		var added []generate.Edit
		_, err := generate.CallModel(ctx, env.Model, &result.Report,
			buildCommentRequest(file, targets[start:end], first, last), func(reply *commentReply) (err error) {
				added, err = reply.buildEdits(file.Language, targets[start:end])
				return err
			})
		if err != nil {
			return nil, err
		}
		edits = append(edits, added...)
	}
	result.AddPassedChecks("parses")
	if edits == nil {
		result.AddWarning("found no undocumented declaration in %s", file.Path)
		return result, nil
	}
	if result.Patch, err = generate.ApplyEdits(file.Path, file.RawContent, edits); err != nil {
		return nil, err
	}
	if err := verifyOnlyCommentsChanged(file, result.Content); err != nil {
		return nil, err
	}
	for _, s := range targets {
		result.Documented = append(result.Documented, s.Name)
	}
	result.AddPassedChecks("only comments changed")
	return result, result.WriteDiff(env, args.OutputPath, &result.Report)
}

// findUndocumentedSymbols returns the exported symbols that have no doc comment. It includes private symbols if
// includePrivate is set or the file has no exports.
func findUndocumentedSymbols(file *generate.Source, includePrivate bool,
	report *generate.Report) (targets []syntax.Symbol) {
	symbols := syntax.ReadDeclarations(file.Path, file.Text).Symbols
	includePrivate = includePrivate || !slices.ContainsFunc(symbols, func(s syntax.Symbol) bool { return s.Exported })
	for _, s := range symbols {
		switch {
		case s.Documented || !s.Exported && (!includePrivate || strings.Contains(s.Signature, "require(")):
		case s.CommentLine == 0:
			report.AddWarning("%s shares line %d with other code, so a comment cannot be inserted", s.Name, s.Line)
		default:
			targets = append(targets, s)
		}
	}
	slices.SortStableFunc(targets, func(a, b syntax.Symbol) int { return a.Line - b.Line })
	return targets
}

func buildCommentRequest(file *generate.Source, symbols []syntax.Symbol, first, last int) generate.ModelRequest {
	var list strings.Builder
	for _, s := range symbols {
		fmt.Fprintf(&list, "- line %d: %s\n", s.Line, s.Name)
	}
	return generate.ModelRequest{
		Prompt: fmt.Sprintf(commentPrompt, file.Path, generate.FormatNumberedLines(file.Lines, first, last),
			adapters[file.Language].style, list.String()),
		Schema: commentSchema,
	}
}

var (
	parameterTagPattern = text.NewLazyRegexp(`@param\s+(?:\{.*\}\s+)?\[?(?:\.\.\.)?([\w$]+)`)
	// toolInstructionPattern matches doctests and directives that tools interpret inside comments.
	toolInstructionPattern = text.NewLazyRegexp(`(?m)^\s*(?:>>>|\+build |nolint\b)`)
)

func (reply *commentReply) buildEdits(language syntax.Language,
	symbols []syntax.Symbol) (edits []generate.Edit, err error) {
	texts := map[int]string{}
	for _, comment := range reply.Comments {
		texts[comment.Line] = strings.TrimSpace(strings.ReplaceAll(text.StripControlCharacters(comment.Text), "\ufeff",
			""))
	}
	var validationErrors []error
	for _, s := range symbols {
		comment := texts[s.Line]
		if comment == "" {
			validationErrors = append(validationErrors, fmt.Errorf("line %d (%s) has no text", s.Line, s.Name))
		}
		if found := toolInstructionPattern().FindString(comment) +
			syntax.ScriptDirective().FindString(comment); found != "" {
			validationErrors = append(validationErrors,
				fmt.Errorf("line %d: remove %q, which tools interpret as a directive", s.Line, found))
		}
		for _, tag := range parameterTagPattern().FindAllStringSubmatch(comment, -1) {
			// A destructured parameter has no name of its own.
			if !strings.Contains(s.Signature, tag[1]) && !text.ContainsAny(s.Signature, "{", "[") {
				validationErrors = append(validationErrors,
					fmt.Errorf("line %d: %s has no parameter %s", s.Line, s.Name, tag[1]))
			}
		}
		edits = append(edits, generate.Edit{StartLine: s.CommentLine,
			Insert: generate.PrefixLines(s.Indent, adapters[language].formatComment(comment))})
	}
	return edits, errors.Join(validationErrors...)
}
