package web

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/run"
)

func exportText(t *testing.T, envelope run.Envelope, result any) string {
	t.Helper()
	var err error
	envelope.Result, err = json.Marshal(result)
	require.NoError(t, err)
	record, err := exportHTML(envelope)
	require.NoError(t, err)
	return html.UnescapeString(record)
}

func TestExportShowsProvenance(t *testing.T) {
	start := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	record := exportText(t, run.Envelope{
		Kind: run.Council, Status: run.Completed, StartedAt: start, EndedAt: start.Add(time.Minute),
		Inputs: []run.Input{{Name: "pkg/__init__.py", Bytes: 1234}}, FollowUpTo: "council-earlier",
	}, run.CouncilResult{Synthesis: &run.Synthesis{MissingInformation: []string{"The peak load"}}})

	for _, expected := range []string{
		"2026-03-10T12:00:00Z", "2026-03-10T12:01:00Z", "pkg/__init__.py", "1,234 bytes", "council-earlier",
		"The peak load",
	} {
		assert.Contains(t, record, expected)
	}
}

func TestExportShowsImpactOnlyIfScored(t *testing.T) {
	idea := run.Idea{Score: new(6.0), Novelty: new(5.0), Feasibility: new(7.0)}
	export := func() string {
		result := run.BrainstormResult{TopPick: &idea, AllIdeas: []run.Idea{idea}}
		return exportText(t, run.Envelope{Kind: run.Brainstorm, Status: run.Completed}, result)
	}
	assert.NotContains(t, export(), "impact")

	idea.Impact = new(8.5)
	assert.Equal(t, 2, strings.Count(export(), "impact 8.5"))
}

func TestExportShowsCheckCounts(t *testing.T) {
	step := run.StepResult{Name: "code-review", Status: run.Completed}
	step.StepCounts = run.StepCounts{NotReviewed: 2, Preexisting: 14, Suppressions: 1}

	record := exportText(t, run.Envelope{Kind: run.Check, Status: run.Completed},
		run.PipelineResult{Success: true, Steps: []run.StepResult{step}})

	for _, expected := range []string{
		">Not reviewed</span>", "2 files not reviewed", "14 findings in unchanged files", "1 new suppression",
	} {
		assert.Contains(t, record, expected)
	}
}

func TestExportCreditsEditorOfAnswer(t *testing.T) {
	record := exportText(t, run.Envelope{Kind: run.Governance, Status: run.Completed},
		run.GovernanceResult{Output: run.Deliverable{Content: "Edited.", EditedBy: "support-lead"}})

	assert.Contains(t, record, "Written by support-lead")
	assert.NotContains(t, record, "Confidence")
}

func TestExportShowsEachCallErrorOnce(t *testing.T) {
	const cause = "the quota is spent"
	envelope := run.Envelope{Kind: run.Council, Status: run.Completed}
	for _, seat := range []string{"Skeptic", "Pragmatist"} {
		envelope.Warnings = append(envelope.Warnings, seat+" is missing: "+cause)
		envelope.Trace = append(envelope.Trace, run.Call{Who: seat, Status: run.Failed, Error: cause})
	}
	for _, runError := range []string{"", "0 of 2 answered: " + cause} {
		if envelope.Error = runError; runError != "" {
			envelope.Status = run.Failed
		}
		record := exportText(t, envelope, nil)

		assert.Equal(t, 1, strings.Count(record, "quota is spent"))
		assert.Contains(t, record, "Skeptic is missing. Pragmatist is missing.")
	}
}

func TestAbbreviateLabels(t *testing.T) {
	prefix := "Move the billing service to a managed queue, and keep the old one running until "
	for name, test := range map[string]struct{ names, expected []string }{
		"short names": {[]string{"Kafka", "Postgres"}, []string{"Kafka", "Postgres"}},
		"common prefix": {
			[]string{prefix + "March", prefix + "June"},
			[]string{"Move the billing ser…one running until March", "Move the billing ser…one running until June"},
		},
		"whitespace only": {[]string{"a  b", "a b"}, []string{"a  b", "a b"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.expected, abbreviateLabels(test.names, optionLabelLength))
		})
	}
}

func TestPageLinksStartWithBasePath(t *testing.T) {
	const basePath = "/s/prefix"
	templates := parseTemplates(basePath)
	view := buildRunView(run.Envelope{RunID: "id", Kind: run.Council, Status: run.Failed, FollowUpTo: "earlier"})
	view.Controls = &runControls{TemporalPath: "/temporal/id", Resubmitted: true}
	for _, p := range []page{
		{Template: "run", Data: view, PollIntervalMillis: fastPollMillis, PollPath: "/runs/id?auditLength=0"},
		{Template: "runs", Data: listView{Runs: []run.Summary{{RunID: "id"}}, NextPagePath: "/?cursor=1"}, PollIntervalMillis: slowPollMillis},
		{Template: "start", Data: startView{form: &form{}}},
		{Template: "costs", Data: newCostsView(runindex.NewTotals(), time.Now(), 7)},
	} {
		t.Run(p.Template, func(t *testing.T) {
			output, err := renderTemplate(templates, "page", p)

			require.NoError(t, err)
			links := regexp.MustCompile(`(?:(?:href|src|action|source)="|url=)(/[^"]*)`).FindAllStringSubmatch(output,
				-1)
			require.NotEmpty(t, links)
			for _, link := range links {
				assert.True(t, strings.HasPrefix(link[1], basePath+"/"), link[0])
			}
		})
	}
}
