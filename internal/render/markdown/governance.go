package markdown

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeGovernance(result run.GovernanceResult) {
	if output := result.Output; output.Content != "" {
		d.writeQuote("## Answer", output.Content)
		d.writeParagraph("%s", describeAuthorship(result))
	}
	if result.CurrentStep != run.StepHumanReview {
		d.writeList("Compliance issues", result.Compliance.Issues)
	}
	if !d.includeTranscript {
		return
	}
	var steps []string
	for i, step := range result.Plan.Steps {
		line := "**" + step.ID + "** " + step.Description
		if len(step.DependsOn) > 0 {
			line += " (after " + strings.Join(step.DependsOn, ", ") + ")"
		}
		if i < len(result.Routing.Routes) {
			line += " · " + result.Routing.Routes[i].Agent + " on " + result.Routing.Routes[i].Model
		}
		steps = append(steps, line)
	}
	d.writeList("Plan", steps)
	qaHeading := "QA"
	if result.Output.EditedBy != "" {
		qaHeading = "QA of the model's draft"
	}
	d.writeList(qaHeading, result.QA.Feedback)
	d.writeAgents(result.Agents)
	d.writeCallDestinations(d.envelope.Trace)
}

func describeAuthorship(result run.GovernanceResult) string {
	output := result.Output
	if output.EditedBy != "" {
		return "Written by " + text.EscapeMarkdown(output.EditedBy) +
			", in place of a model's draft. QA did not score this text."
	}
	verdict := "did not pass"
	if result.QA.Passed {
		verdict = "passed"
	}
	return fmt.Sprintf("Confidence %s. QA %s, with a mean of %.1f after %s. Written by %s.",
		formatPercent(output.Confidence), verdict, result.QA.Mean, text.Pluralize(result.QA.Attempts, "attempt"),
		output.Model)
}

func (d *document) writeAgents(agents []run.Agent) {
	var rows [][]string
	for _, agent := range agents {
		rows = append(rows, []string{agent.Name, describeAgentWork(agent), agent.Model})
	}
	if len(rows) > 0 {
		d.writeParagraph("## Agents")
		d.writeTable([]string{"Agent", "Did", "Model"}, rows)
	}
}

func describeAgentWork(agent run.Agent) string {
	if agent.Status == run.Pending || agent.Status == run.Running {
		return string(agent.Status)
	}
	return cmp.Or(agent.Did, "did not run")
}

func (d *document) writeCallDestinations(trace []run.Call) {
	locations := map[string]string{}
	for _, call := range trace {
		locations[call.Model] = "remote"
		if call.Local {
			locations[call.Model] = "this machine"
		}
	}
	var rows [][]string
	for _, model := range run.UsageByModel(trace) {
		rows = append(rows, []string{model.Model, locations[model.Model], strconv.Itoa(model.Usage.Calls),
			model.Usage.Cost()})
	}
	if len(rows) > 0 {
		d.writeParagraph("## Where the calls went")
		d.writeTable([]string{"Model", "Where", "Calls", "Cost"}, rows)
	}
}
