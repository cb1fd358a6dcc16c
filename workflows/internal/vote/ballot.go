// Package vote holds the Vote and Calibration workflows, which send models the same prompt.
package vote

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const ballotTask = "Exactly one option answers the question. The options are in random order, so an option that " +
	"mentions \"the above\" means the other options. In explanation, work out the answer in at most 100 words. " +
	"In option, give the %s of the option that is most likely to be correct."

// maxTextLabelBytes bounds an option that a model may name by its text.
const maxTextLabelBytes = 80

// letteredOptionPattern matches an option that has its own letter: "A", "(b)", "C. Lima" or "Plan D".
var letteredOptionPattern = text.NewLazyRegexp(
	`(?i)^(\w+ [a-z]$|((option|choice|answer) )?[(\[]?[a-z]($|[).:\]]| [-–] ))`)

// ballot is one model's view of a question, and its reply.
type ballot struct {
	// labels holds the values that the reply's option may have, and order the index of the option that each names.
	labels []string
	order  []int
	reply  struct{ Explanation, Option string }
}

// newBallot returns the request for voter's vote. The caller supplies the question's text to the model.
//
// With allowsTextLabels, a local model names a short option by its text, because small models often know the answer
// but give another option's letter. Cloud providers compile each distinct schema, so they always get letters.
func newBallot(key string, voter participants.Participant, question string, options []string,
	allowsTextLabels bool) (*ballot, execution.ModelRequest) {
	b := &ballot{order: voting.ShuffleOptions(voter.ID, question, options)}
	request := execution.ModelRequest{Key: "vote/" + key, Participant: voter, DecodeTarget: &b.reply}
	if allowsTextLabels && voter.Models[0].Local && canUseTextLabels(options) {
		request.Task = fmt.Sprintf(ballotTask, "text")
		for _, option := range b.order {
			b.labels = append(b.labels, options[option])
			request.InputParts = append(request.InputParts, payload.Part{Tag: "option", Text: options[option]})
		}
	} else {
		request.Task, b.labels = fmt.Sprintf(ballotTask, "name"), makeLabels(options)
		for i, option := range b.order {
			request.InputParts = append(request.InputParts,
				payload.Part{Tag: "option", Name: b.labels[i], Text: options[option]})
		}
	}
	request.ReplySchema = new(replyschema.Object(replyschema.NewField("explanation", replyschema.Text()),
		replyschema.NewField("option", replyschema.Enum(b.labels...))))
	return b, request
}

// canUseTextLabels reports whether options are short, need no escaping in a grammar, and differ in more than
// letter case, which the reply's validation ignores.
func canUseTextLabels(options []string) bool {
	needsEscape := func(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }
	for i, option := range options {
		if len(option) > maxTextLabelBytes || strings.ContainsFunc(option, needsEscape) ||
			option != strings.TrimSpace(option) ||
			slices.ContainsFunc(options[:i], func(other string) bool { return strings.EqualFold(other, option) }) {
			return false
		}
	}
	return true
}

// makeLabels returns letters, unless a model could confuse them with the options' own letters.
func makeLabels(options []string) []string {
	if slices.ContainsFunc(options, letteredOptionPattern().MatchString) {
		return execution.MakeNumberedLabels("N", len(options))
	}
	return execution.MakeLetterLabels(len(options))
}

// getVote returns the index of the chosen option, or voting.Abstention if there was no valid reply.
func (b *ballot) getVote() int {
	if index := slices.Index(b.labels, b.reply.Option); index >= 0 {
		return b.order[index]
	}
	return voting.Abstention
}

// isAbstention reports whether err is the model's failure on this question, as opposed to a provider's outage.
func isAbstention(err error) bool {
	_, isInvalidReply := errors.AsType[execution.InvalidReplyError](err)
	fault := llm.Fault(execution.GetErrorType(err))
	return isInvalidReply || fault == llm.Truncated || fault == llm.TooLarge || fault == llm.Refused
}
