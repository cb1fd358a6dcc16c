package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/starter"
)

func (a *app) newStatusCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("status", "Show the engine and the providers", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			status, err := client.Status(ctx)
			if err != nil {
				return err
			}
			lines := []string{"**Conclave** " + status.Version + ", with its home in `" + status.Home + "`"}
			if e := status.Engine; e != nil {
				lines = append(lines, fmt.Sprintf("**Engine:** process %d at %s, with its page at %s", e.PID, e.Address,
					e.UIURL))
			} else {
				lines = append(lines, "**Engine:** not running; the first command that needs it starts it")
			}
			if c := status.Cluster; c != nil {
				lines = append(lines, fmt.Sprintf("**Cluster:** %s, namespace %s, %s. %s", c.Address, c.Namespace,
					text.Pluralize(c.Workers, "worker"), c.Error))
			}
			for _, provider := range status.Providers {
				location := "remote"
				if provider.Local {
					location = "local"
				}
				lines = append(lines, fmt.Sprintf("**%s:** %s%s (%s)", provider.Name, provider.Model, provider.Error,
					location))
			}
			if len(status.Providers) == 0 && status.Cluster == nil {
				lines = append(lines, "**Providers:** none; `conclave doctor` lists what to set")
			}
			return a.printResult(status, "- "+strings.Join(append(lines, status.Warnings...), "\n- ")+"\n")
		}))
}

// healthCheckResult is the outcome of one of doctor's checks.
type healthCheckResult struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func (a *app) newDoctorCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("doctor", "Send a test request to each provider, and diagnose failures",
		cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			settings, err := config.Load(ctx, a.home, ".", os.Getenv)
			if err != nil {
				return err
			}
			checks := probeProviders(ctx, settings)
			if connection.IsClusterConfigured(a.home, os.Getenv) {
				checks = append(checks, newHealthCheckResult("cluster", "it has a worker, which uses its own providers",
					client.Ping(ctx)))
			} else {
				if len(checks) == 0 {
					checks = append(checks, healthCheckResult{Name: "providers", Detail: llm.GetSetupInstructions("")})
				}
				checks = append(checks, newHealthCheckResult("engine", "it starts, and answers", client.Ping(ctx)))
			}
			var markdown strings.Builder
			var exitErr error
			for _, check := range checks {
				statusIcon := "✓"
				if !check.OK {
					statusIcon, exitErr = "✗", exitFailed
				}
				// A provider's error starts with its name.
				detail := strings.TrimPrefix(check.Detail, check.Name+": ")
				fmt.Fprintf(&markdown, "%s **%s**: %s\n\n", statusIcon, check.Name, detail)
			}
			for _, warning := range append(settings.ListWarnings(), listMissingKeyWarnings(settings)...) {
				a.printNotice("Warning: %s", warning)
			}
			if err := a.printResult(map[string]any{"checks": checks}, markdown.String()); err != nil {
				return err
			}
			return exitErr
		}))
}

func probeProviders(ctx context.Context, settings config.Settings) []healthCheckResult {
	var checks []healthCheckResult
	for _, provider := range settings.Providers {
		checks = append(checks, make([]healthCheckResult, len(provider.GetDefaultModelIDs()))...)
	}
	var waitGroup sync.WaitGroup
	checkCount := 0
	for _, provider := range settings.Providers {
		for _, modelID := range provider.GetDefaultModelIDs() {
			check := &checks[checkCount]
			checkCount++
			waitGroup.Go(func() {
				model, duration, err := llm.Probe(ctx, provider, modelID, settings.Config.Models)
				*check = newHealthCheckResult(provider.Name,
					fmt.Sprintf("%s answered in %s", model.ID, duration.Round(time.Millisecond)), err)
				check.Detail, _ = secrets.Mask(check.Detail, settings.ListSecrets()...)
			})
		}
	}
	waitGroup.Wait()
	return checks
}

// listMissingKeyWarnings returns a warning for each configured provider that is disabled because it has no API key.
func listMissingKeyWarnings(settings config.Settings) (warnings []string) {
	for name, endpoint := range settings.Config.Providers {
		if _, isEnabled := settings.FindProvider(name); !isEnabled && endpoint.KeyEnv != "" {
			warnings = append(warnings, fmt.Sprintf("%s is disabled until you set %s, or run `conclave login %[1]s`.", name,
				endpoint.KeyEnv))
		}
	}
	slices.Sort(warnings)
	return warnings
}

func newHealthCheckResult(name, successDetail string, err error) healthCheckResult {
	if err != nil {
		return healthCheckResult{Name: name, Detail: err.Error()}
	}
	return healthCheckResult{Name: name, OK: true, Detail: successDetail}
}
