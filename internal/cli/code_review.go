package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/github"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// followCodeReview is followRun, and then writes the SARIF file. If GitHub Actions could not post the review, it
// prints the findings as annotations.
func (a *app) followCodeReview(
	ctx context.Context, client *starter.Client, envelope run.Envelope, projectPath, sarifPath string,
) (err error) {
	if !a.detach {
		if envelope, err = a.waitForRun(ctx, client, envelope); err != nil {
			return err
		}
	}
	exitErr := a.printRun(envelope, false)
	if envelope.Status.Open() {
		return exitErr
	}
	result, err := run.ResultOf[run.CodeReviewResult](envelope)
	if err != nil {
		return err
	}
	needsAnnotations := result.Posted != nil && result.Posted.ReadOnly && os.Getenv("GITHUB_ACTIONS") == "true"
	if !needsAnnotations && sarifPath == "" {
		return exitErr
	}
	settings, err := config.Read(a.home, cmp.Or(projectPath, "."))
	if err != nil {
		return err
	}
	if needsAnnotations {
		prefix := git.Repo{Dir: settings.Project.Root}.FindPrefix()
		for _, finding := range result.ListReportedFindings() {
			a.printNotice("%s", github.FormatAnnotation(finding, prefix))
		}
	}
	if sarifPath != "" {
		err = writeSARIF(sarifPath, settings.Project.Root, envelope)
	}
	return cmp.Or(err, exitErr)
}
