package calibrationtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

// FormatOption returns the text of the option with the given index.
func FormatOption(index int) string { return fmt.Sprint("choice ", index) }

// BuildQuestions returns a question for each sample. If isRecorded is set, it has the sample's votes.
func BuildQuestions(dataset voting.Dataset, isRecorded bool) (questions []run.LabelledQuestion) {
	for index, sample := range dataset.Samples {
		question := run.LabelledQuestion{Question: fmt.Sprintf("Sample %d?", index),
			Answer:   FormatOption(sample.Answer),
			Recorded: map[string]*string{}}
		for option := range sample.OptionCount {
			question.Options = append(question.Options, FormatOption(option))
		}
		for i, vote := range sample.Votes {
			if isRecorded && vote == voting.Abstention {
				question.Recorded[dataset.Models[i]] = nil
			} else if isRecorded {
				question.Recorded[dataset.Models[i]] = &question.Options[vote]
			}
		}
		questions = append(questions, question)
	}
	return questions
}

// FormatJSONLines returns the content of a labelled file.
func FormatJSONLines(questions []run.LabelledQuestion) string {
	var content strings.Builder
	for _, question := range questions {
		_ = json.NewEncoder(&content).Encode(question) // Strings always encode.
	}
	return content.String()
}

var (
	samplePattern = regexp.MustCompile(`Sample (\d+)\?`)
	optionPattern = regexp.MustCompile(`<option(?: name="(\w+)")?>\n(.*)\n`)
)

// NewHandler returns a provider that answers the questions of BuildQuestions with the votes in dataset.
func NewHandler(dataset voting.Dataset) func(fakeprovider.Call) fakeprovider.Response {
	return func(call fakeprovider.Call) fakeprovider.Response {
		return RespondWithVote(call, FormatOption(dataset.Samples[GetSampleIndex(call)].Votes[GetModelIndex(call)]))
	}
}

// GetSampleIndex returns the index of the sample that call asks about.
func GetSampleIndex(call fakeprovider.Call) int {
	index, _ := strconv.Atoi(samplePattern.FindStringSubmatch(call.Prompt)[1]) // The pattern matches digits.
	return index
}

// GetModelIndex returns N for a call to model-N, which may have a tag.
func GetModelIndex(call fakeprovider.Call) (index int) {
	_, _ = fmt.Sscanf(call.Model, "model-%d", &index)
	return index
}

// RespondWithVote votes for option by its label in call's prompt, or else by its text. For an unknown option, the
// reply is invalid.
func RespondWithVote(call fakeprovider.Call, option string) fakeprovider.Response {
	for _, match := range optionPattern.FindAllStringSubmatch(call.Prompt, -1) {
		if match[2] == option {
			return fakeprovider.Response{Text: fmt.Sprintf(`{"explanation":"It fits the facts.","option":%q}`,
				cmp.Or(match[1], option))}
		}
	}
	return fakeprovider.Response{Text: "I cannot tell."}
}
