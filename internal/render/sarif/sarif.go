// Package sarif writes a check's findings as SARIF 2.1.0, for code scanning and editors.
package sarif

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

const schemaURL = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type object = map[string]any

// maxResults is the maximum result count per run that GitHub code scanning accepts.
const maxResults = 25_000

// EncodeLog returns the SARIF log of a finished check, sequence or code review. Blocking findings have level "error".
// A failed step makes the invocation unsuccessful. prefix is the project's path in its repository, or "".
func EncodeLog(envelope run.Envelope, prefix, version string) ([]byte, error) {
	result, err := decodeResult(envelope)
	if err != nil {
		return nil, err
	}
	findings := result.Findings[:min(len(result.Findings), maxResults)]
	rules, ruleIndexes := listRules(findings)
	results := []object{}
	for _, finding := range findings {
		results = append(results, buildResult(finding, ruleIndexes[finding.Rule], prefix))
	}
	isSuccessful := (envelope.Status == run.Completed || envelope.Status == run.Rejected) &&
		!slices.ContainsFunc(result.Steps, func(step run.StepResult) bool { return step.Status == run.Failed })
	// GitHub replaces an analysis with the next one of its category, so each project needs its own.
	category := path.Join("conclave", result.Workflow, prefix) + "/"
	return json.MarshalIndent(object{"$schema": schemaURL, "version": "2.1.0", "runs": []object{{
		"tool":              object{"driver": object{"name": "Conclave", "version": version, "rules": rules}},
		"automationDetails": object{"id": category},
		"invocations": []object{{
			"executionSuccessful": isSuccessful, "toolExecutionNotifications": listNotifications(envelope, result),
		}},
		"results": results,
	}}}, "", "  ")
}

func listRules(findings []run.Finding) (rules []object, indexes map[string]int) {
	severities := map[string]run.Severity{}
	for _, finding := range findings {
		if finding.Severity.Rank() >= severities[finding.Rule].Rank() {
			severities[finding.Rule] = finding.Severity
		}
	}
	rules, indexes = []object{}, map[string]int{}
	for index, id := range slices.Sorted(maps.Keys(severities)) {
		rules, indexes[id] = append(rules, describeRule(id, severities[id])), index
	}
	return rules, indexes
}

// listNotifications reports problems with the run itself. A step that found something has not failed.
func listNotifications(envelope run.Envelope, result run.PipelineResult) []object {
	notifications := []object{}
	add := func(level, text string) {
		notifications = append(notifications, object{"level": level, "message": buildMessage(text)})
	}
	for _, step := range result.Steps {
		if step.Status == run.Failed {
			add("error", step.Name+": "+step.Error)
		}
	}
	if len(notifications) == 0 && envelope.Status == run.Failed {
		add("error", envelope.Error)
	}
	for _, step := range result.Steps {
		// Low coverage, for example, has no finding to report it.
		if step.Status == run.Rejected && step.Blocking == 0 {
			add("warning", step.Name+": "+step.Error)
		}
	}
	for _, warning := range envelope.Warnings {
		add("warning", warning)
	}
	if omittedCount := len(result.Findings) - maxResults; omittedCount > 0 {
		add("warning", fmt.Sprintf("%d findings were omitted: the limit is %d results", omittedCount, maxResults))
	}
	return notifications
}

func buildResult(finding run.Finding, ruleIndex int, prefix string) object {
	level := "warning"
	if finding.Blocking {
		level = "error"
	} else if finding.Severity == run.Low {
		level = "note"
	}
	startLine := max(finding.Line, 1)
	properties := object{"severity": finding.Severity}
	if finding.Classifier != "" {
		properties["classifier"] = finding.Classifier
	}
	if finding.Commit != "" {
		properties["commit"] = finding.Commit
	}
	result := object{"ruleId": finding.Rule, "ruleIndex": ruleIndex, "level": level,
		"message":    buildMessage(finding.Message),
		"properties": properties,
		"locations": []object{{"physicalLocation": object{
			"artifactLocation": buildArtifactLocation(finding.File, prefix),
			"region": object{"startLine": startLine, "startColumn": 1,
				"endLine": max(startLine, finding.EndLine)},
		}}}}
	if finding.Fingerprint != "" {
		result["partialFingerprints"] = object{"conclave/v1": finding.Fingerprint}
	}
	return result
}

func buildArtifactLocation(file, prefix string) object {
	if filepath.IsAbs(file) {
		return object{"uri": (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(file, "/")}).String()}
	}
	return object{"uri": (&url.URL{Path: path.Join(prefix, file)}).String(), "uriBaseId": "%SRCROOT%"}
}

// buildMessage escapes brackets, which a SARIF viewer would render as a link.
func buildMessage(text string) object {
	return object{"text": strings.NewReplacer("[", `\[`, "]", `\]`).Replace(text)}
}
