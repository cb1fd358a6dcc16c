// Package notify sends notifications about pending reviews.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

// Notification describes a pending review. It contains no request text, so it is safe to send to external services.
type Notification struct {
	RunID    string       `json:"runId"`
	ReviewID string       `json:"reviewId"`
	Type     string       `json:"type"`
	Severity run.Severity `json:"severity"`
	Deadline time.Time    `json:"deadline"`
	Assignee string       `json:"assignee,omitempty"`
	// Reminder is set on the second notification, which is sent before the deadline.
	Reminder bool   `json:"reminder"`
	Link     string `json:"link,omitempty"`
}

func (n Notification) formatMessage() string {
	message := fmt.Sprintf("%s review (%s) is waiting on run %s. With no answer by %s, the run is rejected.",
		strings.ToUpper(string(n.Severity)), n.Type, n.RunID, n.Deadline.Local().Format("Mon 15:04 MST"))
	if n.Assignee != "" {
		message = n.Assignee + ": " + message
	}
	if n.Reminder {
		message = "Reminder. " + message
	}
	return strings.TrimSpace(message + " " + n.Link)
}

// ErrRejected is wrapped by non-retryable webhook errors.
var ErrRejected = errors.New("the webhook rejected the notification")

// PostWebhook posts n as a Slack-compatible payload. Its errors omit address, which is a secret.
func PostWebhook(ctx context.Context, address string, n Notification) error {
	key := run.Digest(n.RunID, n.ReviewID, fmt.Sprint(n.Reminder))[:32]
	body, err := json.Marshal(struct {
		Text           string `json:"text"`
		IdempotencyKey string `json:"idempotencyKey"`
		Notification
	}{strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.formatMessage()), key, n})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return fmt.Errorf("%w: governance.webhook is not a URL, or names a variable that is not set", ErrRejected)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	// Following a redirect would turn the POST into a GET that appears to succeed.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("webhook request failed: %w", urlErr.Err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < 300:
		return nil
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("the webhook returned HTTP status %d", status)
	}
	return fmt.Errorf("%w with HTTP status %d", ErrRejected, response.StatusCode)
}

// ShowOnDesktop shows n if a desktop session exists. The text is passed as data, never interpolated into a script.
func ShowOnDesktop(ctx context.Context, n Notification) error {
	var command *exec.Cmd
	switch runtime.GOOS {
	case "darwin":
		command = exec.CommandContext(ctx, "osascript", "-e",
			`display notification (system attribute "CONCLAVE_NOTICE") with title "Conclave"`)
	case "windows":
		command = exec.CommandContext(ctx, "powershell", "-NoProfile", "-Command",
			`Add-Type -AssemblyName System.Windows.Forms,System.Drawing;`+
				`$n = New-Object Windows.Forms.NotifyIcon;`+
				` $n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true;`+
				`$n.ShowBalloonTip(10000, 'Conclave', $env:CONCLAVE_NOTICE, 'Info'); Start-Sleep 5; $n.Dispose()`)
	default:
		if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
			return nil
		}
		command = exec.CommandContext(ctx, "notify-send", "--app-name=Conclave", "--", "Conclave",
			html.EscapeString(n.formatMessage()))
	}
	command.Env = append(datadir.GetChildEnviron(), "CONCLAVE_NOTICE="+n.formatMessage())
	return command.Run()
}
