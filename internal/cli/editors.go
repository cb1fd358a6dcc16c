package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/editors"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/mcpbridge"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newMCPCommand() *cobra.Command {
	address := ""
	command := a.newCommand("mcp", "Serve Conclave's tools to an editor", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			bridge := mcpbridge.New(client)
			if address == "" {
				return bridge.ServeStdio(ctx, a.stdin, a.stdout, a.stderr)
			}
			token, source, err := mcpbridge.LoadOrCreateToken(a.home, os.Getenv)
			if err != nil {
				return err
			}
			return bridge.ServeHTTP(ctx, address, token, func(url string) {
				a.printNotice("Serving MCP at %s. Send `Authorization: Bearer TOKEN`, with the token from %s.", url,
					source)
			})
		})
	command.PreRun = func(*cobra.Command, []string) {
		editors.UnsetUnexpanded()
		a.options.Confined, a.options.Simulate, a.options.Passphrase = true, true, nil
	}
	command.Flags().StringVar(&address, "http", "",
		"serve streamable HTTP at the loopback `ADDR`, such as :8765, rather than stdio")
	return command
}

func (a *app) newInstallCommand() *cobra.Command {
	var printOnly, project bool
	command := a.newCommand("install EDITOR", "Add Conclave to an editor's MCP servers", cobra.MinimumNArgs(1),
		func(ctx context.Context, _ *starter.Client, args []string) error {
			settings, err := config.Load(ctx, a.home, ".", os.Getenv)
			if err != nil {
				return err
			}
			options := a.newEditorOptions(settings, project)
			options.ForwardEnv = filterSetVariables(llm.ListVariables(settings.Config.Providers))
			options.NetworkEnv = datadir.ListNetworkVariables()
			plan, err := editors.NewPlan(strings.Join(args, " "), options)
			if err != nil {
				return run.Invalid("%v", err)
			}
			if err := a.applyEditorPlan(plan, "Conclave", printOnly); err != nil || printOnly {
				return err
			}
			return a.reportEditorProviders(ctx, plan, settings)
		})
	command.Long = command.Short + ".\n\nEditors: " + strings.Join(editors.ListNames(), ", ") + "."
	addInstallFlags(command, &printOnly, &project)
	return command
}

func addInstallFlags(command *cobra.Command, printOnly, project *bool) {
	command.Flags().BoolVar(printOnly, "print", false, "show the entry, and write nothing")
	command.Flags().BoolVar(project, "project", false, "write the project's config rather than the user's")
}

func (a *app) newEditorOptions(settings config.Settings, project bool) editors.Options {
	options := editors.Options{Binary: a.options.Binary, Project: project, ProjectDir: settings.Project.Root}
	if os.Getenv("CONCLAVE_HOME") != "" {
		options.ConclaveHome = a.home.Dir
	}
	return options
}

// applyEditorPlan applies or prints a plan. entryName names its entry in the notices.
func (a *app) applyEditorPlan(plan editors.Plan, entryName string, printOnly bool) error {
	if printOnly {
		a.printNotice("For %s, in %s:", plan.Editor, plan.Path)
		_, err := fmt.Fprint(a.stdout, plan.Entry)
		return err
	}
	changed, err := plan.Apply()
	switch {
	case err != nil:
		return run.Invalid("%v", err)
	case changed:
		a.printNotice("Added %s to %s. %s", entryName, plan.Path, plan.NextSteps)
	default:
		a.printNotice("%s is already in %s.", entryName, plan.Path)
	}
	return nil
}

// filterSetVariables returns the names whose environment variable is non-empty.
func filterSetVariables(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return os.Getenv(name) == "" })
}

// reportEditorProviders reports, for each provider, whether the editor can use it without the shell's environment.
func (a *app) reportEditorProviders(ctx context.Context, plan editors.Plan, settings config.Settings) error {
	configured := settings.Config.Providers
	providersWithoutEnv, err := llm.DetectProviders(ctx, func(name string) string {
		if name == "OLLAMA_HOST" && llm.FindBaseURLOverride("ollama", configured, os.Getenv) != "" {
			return "off" // The user's Ollama is not at the default address.
		}
		return ""
	}, configured, a.home.Dir)
	if err != nil {
		return err
	}
	inheritsEnv := plan.InheritsShell || len(plan.Forwarded) > 0
	for _, provider := range settings.Providers {
		var steps []string
		if variable := llm.FindBaseURLOverride(provider.Name, configured, os.Getenv); variable != "" {
			steps = append(steps, formatBaseURLHint(provider.Name, variable))
		}
		if provider.Key != "" && !slices.ContainsFunc(providersWithoutEnv, func(p llm.Provider) bool {
			return p.Name == provider.Name && p.Key != ""
		}) {
			steps = append(steps, "run `conclave login "+provider.Name+"`")
		}
		if variables := filterSetVariables(llm.FindEndpoint(provider.Name, configured).PassEnv); len(variables) > 0 {
			steps = append(steps, "set "+strings.Join(variables, " and ")+" in the entry")
		}
		switch instructions := strings.Join(steps, ", and "); {
		case instructions == "":
			a.printNotice("%s can use %s.", plan.Editor, provider.Name)
		case inheritsEnv:
			a.printNotice("%s can use %s only when started with this shell's environment, unless you %s.", plan.Editor,
				provider.Name, instructions)
		default:
			a.printNotice("%s cannot use %s until you %s.", plan.Editor, provider.Name, instructions)
		}
	}
	if len(settings.Providers) == 0 {
		a.printNotice("%s has no provider, so its own model will simulate every seat. `conclave login PROVIDER` "+
			"adds one.",
			plan.Editor)
	}
	return nil
}

func formatBaseURLHint(provider, variable string) string {
	return fmt.Sprintf("put the address in %s under providers.%s.baseUrl in config.yaml", variable, provider)
}
