package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/tools/registry"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// callBuiltinTool calls a built-in tool in this process, with no engine. If the tool calls a model, it is
// cancelled and restarted as a run, which tracks and caps the cost.
func (a *app) callBuiltinTool(
	ctx context.Context, client *starter.Client, server, name string, arguments json.RawMessage,
) (json.RawMessage, error) {
	project, err := filepath.Abs(a.options.Project)
	if err == nil {
		project, err = config.ResolveProjectPath(project, "", true)
	}
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(ctx, a.home, project, os.Getenv)
	if err != nil {
		return nil, err
	}
	if project == "" {
		return nil, run.Invalid("the server was not started in a project; pass --project DIR")
	}
	toolCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	env := toolkit.Env{Project: project, Confined: true, Trusted: settings.Project.Trusted, Environ: settings.Environ,
		Checks: settings.GetCheckEnv()}
	if len(settings.Providers) > 0 {
		env.Model = cancellingModel(stop)
	}
	data, err := registry.CallTool(toolCtx, server, name, env, arguments)
	if errors.Is(context.Cause(toolCtx), errModelRequired) {
		if _, replaced := settings.Config.MCPServers[server]; replaced {
			return nil, run.Invalid(
				"tool %s requires a model call, which is unavailable while mcpServers overrides server %s",
				name, server)
		}
		return runToolSequence(ctx, client, starter.NewToolRequest(server, name, arguments))
	}
	if err != nil {
		message, _ := secrets.Mask(err.Error(), settings.ListAllSecrets()...)
		return nil, errors.New(message)
	}
	masked, _ := secrets.Mask(string(data), settings.ListAllSecrets()...)
	return json.RawMessage(masked), nil
}

func runToolSequence(
	ctx context.Context, client *starter.Client, request run.SequenceRequest,
) (json.RawMessage, error) {
	envelope, err := client.Sequence(ctx, request)
	if err == nil {
		envelope, err = client.Wait(ctx, envelope.RunID, nil)
	}
	if err != nil {
		return nil, err
	}
	return client.GetToolResult(ctx, envelope)
}

var errModelRequired = errors.New("the tool requires a model call")

// cancellingModel is a toolkit.Model that cancels the tool on its first model call.
type cancellingModel context.CancelCauseFunc

func (stop cancellingModel) Complete(context.Context, string, string) (string, error) {
	stop(errModelRequired)
	return "", errModelRequired
}
