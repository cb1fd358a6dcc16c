package render

import (
	"encoding/json"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// controlSequence matches an ANSI control sequence, such as a colour change.
var controlSequence = text.NewLazyRegexp(`\x1b\[[0-?]*[ -/]*[@-~]`)

// CommandOutput is a run.CommandOutput prepared for display.
type CommandOutput struct {
	ExitCode int
	// Streams omits the empty streams.
	Streams []Stream
}

// Stream is a program's stdout or stderr, without control characters and trailing newlines.
type Stream struct {
	Name, Text  string
	IsTruncated bool
}

// ListCommandOutputs returns the output of a run step, or of each of its items by index. An element is nil if step
// does not hold that output. The list is nil for any other kind of step.
func ListCommandOutputs(step run.StepResult) []*CommandOutput {
	if step.Action != "run" {
		return nil
	}
	var dataList []json.RawMessage
	_ = json.Unmarshal(step.Data, &dataList) // Only a forEach step's data is a list.
	if dataList == nil && len(step.Items) == 0 {
		return []*CommandOutput{decodeCommandOutput(step.Data)}
	}
	outputs := make([]*CommandOutput, len(step.Items))
	for i, item := range step.Items {
		// The step's list exists only once every item has ended.
		if i < len(dataList) {
			item.Data = dataList[i]
		}
		outputs[i] = decodeCommandOutput(item.Data)
	}
	return outputs
}

func decodeCommandOutput(data json.RawMessage) *CommandOutput {
	var decoded *run.CommandOutput
	if json.Unmarshal(data, &decoded) != nil || decoded == nil {
		return nil
	}
	output := &CommandOutput{ExitCode: decoded.ExitCode}
	output.appendStream("stdout", decoded.Stdout, decoded.TruncatedStdout)
	output.appendStream("stderr", decoded.Stderr, decoded.TruncatedStderr)
	return output
}

func (o *CommandOutput) appendStream(name string, complete *string, truncated string) {
	content := truncated
	if complete != nil {
		content = *complete
	}
	content = strings.TrimRight(text.StripControlCharacters(controlSequence().ReplaceAllString(content, "")), "\n")
	if content != "" {
		o.Streams = append(o.Streams, Stream{Name: name, Text: content, IsTruncated: complete == nil})
	}
}
