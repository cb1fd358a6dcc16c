package activities

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/internal/notify"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// BuildBrief writes a brief. Only an approval step's exhibits have raw personal data.
func (a *Activities) BuildBrief(ctx context.Context, request payload.BriefRequest) (payload.Brief, error) {
	settings, err := a.getSettings(request.SettingsID)
	if err != nil {
		return payload.Brief{}, err
	}
	if request.Approval != nil {
		if request.Exhibits, err = a.loadApprovalExhibits(ctx, request.Approval); err != nil {
			return payload.Brief{}, err
		}
	}
	keys, policy := settings.ListSecrets(), settings.Config.Governance
	brief := payload.Brief{
		Summary: redactText(request.Summary, keys, request.RedactValues),
		Level:   policy.GetLevel(request.Severity), Reviewers: policy.Reviewers,
	}
	redactor := newRedactor(keys, request.RedactValues)
	// Later steps act on the real recipient or host, so the reviewer must see it.
	redactor.keepsPersonalData = request.Approval != nil || request.KeepsPersonalData
	if brief.StoredExhibits, err = a.buildExhibits(ctx, request.ExhibitRequest, redactor); err != nil {
		return payload.Brief{}, err
	}
	previews := slices.Clone(brief.Exhibits)
	if request.Approval != nil {
		for i, preview := range previews {
			previews[i].Name, previews[i].Text = redactText(preview.Name, keys, nil),
				redactText(preview.Text, keys, nil)
			previews[i].Bytes += len(previews[i].Text) - len(preview.Text)
		}
	}
	brief.Subject = redactText(request.Subject, keys, request.RedactValues)
	if request.KeepsPersonalData {
		brief.Summary, brief.Subject = redactor.redact(request.Summary), redactor.redact(request.Subject)
	}
	brief.Markdown = brief.Summary + quoteExhibits(previews)
	if request.Approval != nil {
		brief.Subject = describeApproval(brief.Subject, previews)
	}
	brief.Subject = text.TruncateLine(brief.Subject, maxSubjectLength)
	return brief, nil
}

const maxSubjectLength = 240

// describeApproval joins the start of an approval's question, the run's files and the step's params.
func describeApproval(files string, exhibits []run.Exhibit) string {
	const maxPartLength = 80
	parts := []string{text.TruncateLine(exhibits[0].Text, maxPartLength)}
	if files != "" {
		parts = append(parts, text.TruncateLine(files, maxPartLength))
	}
	for _, param := range exhibits[1:] {
		parts = append(parts, text.TruncateLine(param.Name+": "+param.Text, maxPartLength))
	}
	return strings.Join(parts, " · ")
}

func quoteExhibits(exhibits []run.Exhibit) string {
	var markdown strings.Builder
	for _, exhibit := range exhibits {
		quoted := strings.ReplaceAll(strings.TrimSpace(exhibit.GetDisplayText()), "\n", "\n> ")
		fmt.Fprintf(&markdown, "\n\n### %s\n\n> %s", text.EscapeMarkdown(exhibit.Name), quoted)
		if exhibit.IsTruncated() {
			fmt.Fprintf(&markdown, "\n\n(%d more bytes are not shown.)", exhibit.Bytes-len(exhibit.Text))
		}
	}
	return markdown.String()
}

// RecordDecision stores a reviewer's decision in the history for LoadRetryState. It is not masked: its hashes
// could match secret patterns, and its text is already in the history as a signal.
func (a *Activities) RecordDecision(_ context.Context, decision payload.Reply) (payload.Reply, error) {
	return decision, nil
}

// Notify sends a notification to the desktop and the webhook.
func (a *Activities) Notify(ctx context.Context, settingsID string, notification notify.Notification) error {
	policy, err := a.loadNotificationPolicy(ctx, settingsID)
	if err != nil {
		return err
	}
	if engine := a.home.ReadEngineRecord(); engine.PID == os.Getpid() {
		notification.Link = engine.UIURL + "/runs/" + url.PathEscape(notification.RunID)
		if activity.GetInfo(ctx).Attempt == 1 && (policy.Desktop == nil || *policy.Desktop) {
			if err := notify.ShowOnDesktop(ctx, notification); err != nil {
				activity.GetLogger(ctx).Warn("the desktop notification was not shown", "error", err)
			}
		}
	}
	if policy.Webhook == "" {
		return nil
	}
	address, err := a.resolveWebhook(ctx, settingsID, policy.Webhook, notification)
	if err != nil {
		return err
	}
	err = notify.PostWebhook(ctx, address, notification)
	if errors.Is(err, notify.ErrRejected) {
		return temporal.NewNonRetryableApplicationError(err.Error(), payload.ErrInvalid, nil)
	}
	return err
}
