package mcpbridge

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/run"
)

const (
	// maxReplyTokens limits both the text and the structured content of a reply, so that their sum is under 8,000 tokens.
	maxReplyTokens = 3600
	// maxPromptTokens is the same limit for a simulation, whose prompts cannot be truncated.
	maxPromptTokens = 7000
)

// topLevelResultFields are copied from the result to the top level of the reply for a check or a sequence.
var topLevelResultFields = []string{"workflow", "success", "duration", "steps", "errors"}

// buildRunResult returns envelope truncated to the token limit, with the fields of extra and a "next" instruction.
func buildRunResult(envelope run.Envelope, extra map[string]any) (*mcp.CallToolResult, error) {
	envelope = controls.TranslateEnvelope(redactEnvelope(envelope), controls.MCP)
	envelope.Trace, envelope.Audit, envelope.Question = nil, nil, ""
	var simulation *run.Simulation
	if waiting := envelope.WaitingFor; waiting != nil && waiting.Simulation != nil {
		simulation, envelope.Result = waiting.Simulation, nil
		envelope.WaitingFor = &run.Wait{Need: waiting.Need, Reason: waiting.Reason}
	}
	reply, err := convertToJSONObject(envelope)
	if err != nil {
		return nil, err
	}
	maps.Copy(reply, extra)
	if result, ok := reply["result"].(map[string]any); ok &&
		(envelope.Kind == run.Check || envelope.Kind == run.Sequence) {
		for _, name := range topLevelResultFields {
			reply[name] = result[name]
		}
	}
	next, hasNext := extra["next"].(string)
	delete(reply, "next")
	if !hasNext {
		next = describeNextStep(envelope)
	}
	if simulation != nil {
		reply = addSimulationPrompts(reply, *simulation)
	} else if shortened, changed := truncateToBudget(reply, maxReplyTokens); changed {
		reply, next = shortened, next+" Texts that end in … and lists with a NotShown count are shortened: get_run with a section such as \""+getFirstSectionPath(
			reply,
		)+"\" returns them whole."
	}
	if next != "" {
		reply["next"] = strings.TrimSpace(next)
	}
	result, err := newToolResult(reply)
	result.IsError = envelope.Status == run.Failed
	return result, err
}

// truncateReply truncates a reply that is not a run to maxReplyTokens.
func truncateReply(reply any, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	object, err := convertToJSONObject(reply)
	truncated, _ := truncateToBudget(object, maxReplyTokens)
	return truncated, err
}

func describeNextStep(envelope run.Envelope) string {
	switch {
	case envelope.Status == run.Running:
		return "The run is still going. Call get_run with this runId and waitSeconds 40."
	case envelope.Status == run.Failed || envelope.Expired:
		return "retry_run resumes it without repeating finished calls, once the cause is fixed. It takes maxCost, provider, model, models and effort."
	case envelope.WaitingFor == nil:
		if result, _ := run.ResultOf[run.PipelineResult](
			envelope,
		); result.HasStored() { // Only a pipeline's result has such steps.
			return "Large outputs are left out: get_run with section \"findings\" or \"steps/0/data\" returns them."
		}
		return ""
	case envelope.WaitingFor.Need == run.NeedAnswers:
		return "No provider is set up, so you play every seat. Answer each prompt on its own, in its voice; where it has a schema, answer with JSON that follows it. " +
			"{{name}} stands for that entry of texts; read each one listed in shortened whole, with get_run and section \"texts/name\". Then call submit_answers."
	case envelope.WaitingFor.Need == run.NeedReview:
		return "A person must answer this review; you cannot. Call request_review to ask them."
	}
	return ""
}

// addSimulationPrompts adds as many prompts as the token limit allows. A later reply carries the remainder.
func addSimulationPrompts(reply map[string]any, simulation run.Simulation) map[string]any {
	count := len(simulation.Prompts)
	for count > 1 && estimateJSONTokens(simulation.Prompts[:count]) > maxPromptTokens*2/3 {
		count--
	}
	reply["prompts"] = simulation.Prompts[:count]
	fullTexts := indexTextsByName(simulation)
	texts, _ := truncateToBudget(fullTexts, max(maxPromptTokens-estimateJSONTokens(reply), maxPromptTokens/8))
	var shortened []string
	for _, text := range simulation.Texts {
		if texts[text.Name] != fullTexts[text.Name] {
			shortened = append(shortened, text.Name)
		}
	}
	reply["texts"] = texts
	if len(shortened) > 0 {
		reply["shortened"] = shortened
	}
	return reply
}

func indexTextsByName(simulation run.Simulation) map[string]any {
	texts := map[string]any{}
	for _, text := range simulation.Texts {
		texts[text.Name] = text.Text
	}
	return texts
}

func getFirstSectionPath(reply map[string]any) string {
	result, _ := reply["result"].(map[string]any)
	for _, name := range transcriptFields {
		if _, isList := result[name].([]any); isList {
			return name + "/0"
		}
	}
	return "transcript"
}

func convertToJSONObject(value any) (object map[string]any, err error) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	return object, err
}
