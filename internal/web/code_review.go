package web

import (
	"strings"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
)

type codeReviewView struct {
	run.CodeReviewResult
	FindingViews []codeFindingView
	PostOutcome  string
}

type codeFindingView struct {
	run.CodeFinding
	SuggestionLines []diffLineView
}

type diffLineView struct{ Class, Text string }

func buildCodeReviewView(result run.CodeReviewResult) codeReviewView {
	view := codeReviewView{CodeReviewResult: result, PostOutcome: markdown.FormatPostedReview(result.Posted)}
	classByMarker := map[byte]string{'+': "added", '-': "removed", '@': "heading"}
	for _, finding := range result.Findings {
		findingView := codeFindingView{CodeFinding: finding}
		for line := range strings.Lines(finding.Suggestion) {
			class := classByMarker[line[0]]
			if isFileHeader := len(findingView.SuggestionLines) < 2; isFileHeader {
				class = "heading"
			}
			findingView.SuggestionLines = append(findingView.SuggestionLines, diffLineView{class, line})
		}
		view.FindingViews = append(view.FindingViews, findingView)
	}
	return view
}
