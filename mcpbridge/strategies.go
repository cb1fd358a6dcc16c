package mcpbridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// describeStrategies returns one sentence for each strategy.
func describeStrategies() (description string) {
	for _, descriptor := range strategy.List() {
		description += fmt.Sprintf("%s: %s. ", descriptor.Kind, descriptor.ToolSummary)
	}
	return description
}

// getStrategyProperties returns the strategy argument and every strategy's options.
func getStrategyProperties() properties {
	members := properties{"strategy": newEnum("Default council", run.Strategies())}
	for _, option := range strategy.ListOptions() {
		members[option.Name] = newOptionSchema(option)
	}
	return members
}

func newOptionSchema(option strategy.SharedOption) *jsonschema.Schema {
	description := describeOption(option)
	switch {
	case len(option.Choices) > 0:
		return newEnum(description, option.Choices)
	case option.GetType() == strategy.StringList:
		return newStringList(description)
	case option.GetType() == strategy.CriteriaList:
		criterion := properties{"name": newString(""), "weight": newNumber(""), "description": newString("")}
		return newList(description, newObject("", criterion, "name"))
	}
	return &jsonschema.Schema{Type: string(option.GetType()), Description: description}
}

// describeOption names the strategies that take option. They share the description of the first, to save space.
func describeOption(option strategy.SharedOption) string {
	var kinds []string
	for _, use := range option.Uses {
		kinds = append(kinds, string(use.Kind))
	}
	return strings.Join(kinds, ", ") + ": " + option.Description
}

// addPrompts gives each strategy a prompt, which editors offer as a slash command.
func (b *Bridge) addPrompts() {
	for _, descriptor := range strategy.List() {
		isQuestionRequired := descriptor.Input != strategy.InstructionInput
		argumentOptions := []mcp.ArgumentOption{mcp.ArgumentDescription("What to deliberate on")}
		if isQuestionRequired {
			argumentOptions = append(argumentOptions, mcp.RequiredArgument())
		}
		prompt := mcp.NewPrompt(string(descriptor.Kind), mcp.WithPromptDescription(descriptor.PromptSummary),
			mcp.WithArgument("question", argumentOptions...))
		b.server.AddPrompt(prompt, func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			question := request.Params.Arguments["question"]
			if isQuestionRequired && strings.TrimSpace(question) == "" {
				return nil, run.Invalid("the question is empty")
			}
			instruction := fmt.Sprintf("Call Conclave's orchestrate tool with strategy %q. %s "+
				"Pass what it needs from our conversation as context. "+
				"Then give me its warnings, its verdict and any dissent.\n\n%s",
				descriptor.Kind, descriptor.PromptInstructions, question)
			return mcp.NewGetPromptResult(descriptor.PromptSummary,
				[]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(instruction))}), nil
		})
	}
}
