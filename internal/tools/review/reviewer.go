// Package review is the smart-reviewer server: syntax errors, likely bugs and complexity.
package review

import (
	"context"
	"math"

	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Server returns the handlers of spec.SmartReviewer.
func Server() toolkit.Server {
	return toolkit.Server{
		"review_file":  toolkit.NewTypedHandler(reviewFile),
		"batch_review": toolkit.NewTypedHandler(reviewBatch),
	}
}

// Metrics holds the size and complexity of a successfully parsed file.
type Metrics struct {
	Lines         int `json:"lines"`
	Functions     int `json:"functions"`
	MaxComplexity int `json:"maxComplexity"`
}

// Summary holds the score and metrics of one file.
type Summary struct {
	File string `json:"file"`
	// Score is nil for a file that was not reviewed.
	Score   *int     `json:"score"`
	Metrics *Metrics `json:"metrics,omitempty"`
}

// FileResult is what review_file returns.
type FileResult struct {
	Summary
	toolkit.Report
}

// BatchResult is what batch_review returns.
type BatchResult struct {
	// AvgScore is nil when no file was reviewed.
	AvgScore *float64 `json:"avgScore"`
	// Files lists the reviewed files.
	Files []Summary `json:"files"`
	toolkit.Report
}

func reviewFile(ctx context.Context, env toolkit.Env, args spec.ReviewFileArguments) (FileResult, error) {
	results, err := reviewFiles(ctx, env, []string{args.FilePath}, args.Config.Severity)
	if err != nil {
		return FileResult{}, err
	}
	return FileResult{results[0].Summary, toolkit.MergeReports(results[0].Report)}, nil
}

func reviewBatch(ctx context.Context, env toolkit.Env, args spec.BatchReviewArguments) (BatchResult, error) {
	results, err := reviewFiles(ctx, env, args.FilePaths, args.Config.Severity)
	if err != nil {
		return BatchResult{}, err
	}
	batch, total := BatchResult{Files: []Summary{}}, 0
	reports := make([]toolkit.Report, len(results))
	for i, result := range results {
		reports[i] = result.Report
		if result.Score != nil {
			batch.Files, total = append(batch.Files, result.Summary), total+*result.Score
		}
	}
	if len(batch.Files) > 0 {
		batch.AvgScore = new(math.Round(10*float64(total)/float64(len(batch.Files))) / 10)
	}
	batch.Report = toolkit.MergeReports(reports...)
	return batch, nil
}
