package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/registry"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newPipelineCommands() []*cobra.Command {
	return []*cobra.Command{a.newCheckCommand(), a.newHookCommand(), a.newBaselineCommand(), a.newSequenceCommand(),
		a.newToolCommand(),
		a.newOutputCommand(), a.newWorkflowsCommand(), a.newToolsCommand()}
}

func addProjectFlag(command *cobra.Command, project *string) *cobra.Command {
	command.Flags().StringVar(project, "project", "", "use `DIR` as the project directory")
	return command
}

// addPipelineFlags adds the flags of every command that runs steps.
func (a *app) addPipelineFlags(command *cobra.Command, common *run.Common) *cobra.Command {
	addModelFlags(command, common)
	return a.addRunFlags(addProjectFlag(command, &common.ProjectPath), common)
}

func (a *app) newSequenceCommand() *cobra.Command {
	var request run.SequenceRequest
	var sarifPath string
	command := a.newCommand("sequence FILE|- [FILE...]",
		"Run a graph of tool calls, programs, strategies and approvals, from JSON or YAML", cobra.MinimumNArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			sequence, err := a.readSequence(args[0])
			if err != nil {
				return err
			}
			request.Name, request.Steps, request.Files = sequence.Name, sequence.Steps, resolvePaths(args[1:],
				request.ProjectPath)
			envelope, err := client.Sequence(ctx, request)
			if err != nil {
				return err
			}
			return a.followPipeline(ctx, client, envelope, request.ProjectPath, sarifPath)
		})
	command.Long = command.Short + ".\nThe files after the first are available to the steps as ${{ files }}."
	a.addSARIFFlag(command, &sarifPath)
	return a.addPipelineFlags(command, &request.Common)
}

func (a *app) readSequence(path string) (config.Sequence, error) {
	input := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return config.Sequence{}, run.Invalid("%v", err)
		}
		defer file.Close()
		input = file
	}
	source, err := readText(input, path, 4*run.MaxInputBytes, "1 MiB")
	if err != nil {
		return config.Sequence{}, err
	}
	return config.ParseSequence(path, source)
}

// resolvePaths makes paths absolute, except for those that exist relative to a non-empty project.
func resolvePaths(paths []string, project string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if _, err := os.Stat(filepath.Join(project, path)); path == "" || project != "" && err == nil {
			continue
		}
		if absolute, err := filepath.Abs(path); err == nil {
			paths[i] = absolute
		}
	}
	return paths
}

func (a *app) newToolCommand() *cobra.Command {
	var common run.Common
	command := a.newCommand("tool SERVER TOOL [JSON|-]", "Call one tool, and print its result", cobra.RangeArgs(2, 3),
		func(ctx context.Context, client *starter.Client, args []string) error {
			arguments, err := a.readTextArgs(args[2:])
			if err != nil {
				return err
			}
			if arguments = strings.TrimSpace(arguments); arguments != "" && !json.Valid([]byte(arguments)) {
				return run.Invalid(`the arguments are not valid JSON; expected an object such as '{"filePath":"main.go"}'`)
			}
			request := starter.NewToolRequest(args[0], args[1], json.RawMessage(arguments))
			request.Common = common
			envelope, err := client.Sequence(ctx, request)
			if err == nil && !a.detach {
				envelope, err = a.waitForRun(ctx, client, envelope)
			}
			if err != nil {
				return err
			}
			if a.detach || envelope.Status.Open() {
				return a.printRun(envelope, false)
			}
			return a.printToolResult(ctx, client, envelope)
		})
	command.Example = `  conclave tool security-scanner scan_project
  conclave tool smart-reviewer review_file '{"filePath":"main.go"}'`
	return a.addPipelineFlags(command, &common)
}

func (a *app) printToolResult(ctx context.Context, client *starter.Client, envelope run.Envelope) error {
	for _, warning := range envelope.Warnings {
		a.printNotice("Warning: %s", warning)
	}
	if envelope.Usage.Calls > 0 {
		a.printNotice("Run %s: %s.", envelope.RunID, envelope.Usage)
	}
	data, err := client.GetToolResult(ctx, envelope)
	if data != nil {
		if err := a.printJSON(run.UnescapeJSON(data)); err != nil {
			return err
		}
	}
	return err
}

func (a *app) newOutputCommand() *cobra.Command {
	return a.newCommand("output RUN [STEP [FIELD]]",
		"Print the whole result of a check or a sequence, one step's data, or one field of it", cobra.RangeArgs(1, 3),
		func(ctx context.Context, client *starter.Client, args []string) error {
			envelope, err := client.Get(ctx, args[0])
			if err == nil {
				envelope, err = client.LoadFullOutputs(ctx, envelope)
			}
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return a.printJSON(run.UnescapeJSON(envelope.Result))
			}
			value, err := getStepData(envelope, args[1],
				strings.FieldsFunc(strings.Join(args[2:], ""), func(r rune) bool { return r == '.' }))
			if err != nil {
				return err
			}
			textValue, isText := value.(string)
			if !isText {
				return a.printJSON(value)
			}
			// Piped output is unmodified, so that a diff still applies.
			if isTerminal(a.stdout) {
				textValue = strings.TrimSuffix(text.StripControlCharacters(textValue), "\n") + "\n"
			}
			_, err = a.stdout.Write([]byte(textValue))
			return err
		})
}

func getStepData(envelope run.Envelope, name string, path []string) (any, error) {
	result, err := run.ResultOf[run.PipelineResult](envelope)
	if err != nil {
		return nil, err
	}
	steps := map[string]any{}
	for _, step := range result.Steps {
		if steps[step.Name], err = run.DecodeExactly(step.Data); err != nil {
			return nil, err
		}
		if step.Name == name && steps[name] == nil {
			return nil, fmt.Errorf("step %s has no data: %s", name, cmp.Or(step.Error, "it is "+string(step.Status)))
		}
	}
	return run.GetValueAtPath(steps, append([]string{name}, path...))
}

func (a *app) newWorkflowsCommand() *cobra.Command {
	var project, language string
	command := a.newCommand("workflows", "List the pre-built checks and the saved sequences", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			catalog, err := client.Workflows(ctx, project, language)
			if err != nil {
				return err
			}
			for _, warning := range catalog.Warnings {
				a.printNotice("Warning: %s", warning)
			}
			var rows [][]string
			for _, listing := range catalog.Workflows {
				rows = append(rows, []string{listing.ID, strconv.Itoa(listing.Steps), listing.Description})
			}
			return a.printResult(map[string]any{"workflows": catalog.Workflows},
				markdown.FormatTable([]string{"Workflow", "Steps", "For"}, rows))
		})
	addLanguageFlag(command, &language)
	return a.addJSONFlag(addProjectFlag(command, &project))
}

func (a *app) newToolsCommand() *cobra.Command {
	command := a.newCommand("tools [SERVER]", "Serve one built-in tool server over MCP on stdio, or list them all",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			if len(args) == 0 {
				return a.listTools()
			}
			server, err := spec.FindServer(args[0])
			if err != nil {
				return err
			}
			return registry.Serve(ctx, server,
				func(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error) {
					return a.callBuiltinTool(ctx, client, server.Name, tool, arguments)
				}, a.stdin, a.stdout, a.stderr)
		})
	command.PreRun = func(*cobra.Command, []string) { a.options.Confined = true }
	return a.addJSONFlag(addProjectFlag(command, &a.options.Project))
}

func (a *app) listTools() error {
	var rows [][]string
	var tools []map[string]any
	for _, server := range spec.ListServers() {
		for _, tool := range server.Tools {
			rows = append(rows, []string{server.Name, text.EscapeMarkdown(tool.Name), tool.Description})
			tools = append(tools, map[string]any{"server": server.Name, "tool": tool.Name,
				"description": tool.Description, "inputSchema": tool.GetInputSchema()})
		}
	}
	return a.printResult(map[string]any{"tools": tools}, markdown.FormatTable([]string{"Server", "Tool", "For"}, rows))
}
