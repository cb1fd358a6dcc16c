package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/engine"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/web"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
	"github.com/conclave/conclave/worker"
)

func (a *app) newEngineCommands() []*cobra.Command {
	return []*cobra.Command{
		a.newStatusCommand(), a.newUICommand(), a.newEnvCommand(), a.newServeCommand(),
		a.newStopCommand(),
		a.newCommand("backup FILE", "Copy every run and setting to a new file", cobra.ExactArgs(1),
			func(ctx context.Context, _ *starter.Client, args []string) error {
				return a.reportSuccess(a.home.Backup(ctx, args[0]), "Backed up "+a.home.Dir+" to "+args[0]+".")
			}),
		a.newCommand("restore FILE", "Replace the runs and settings with a backup's", cobra.ExactArgs(1),
			func(ctx context.Context, _ *starter.Client, args []string) error {
				return a.reportSuccess(a.home.Restore(ctx, args[0]),
					"Restored "+a.home.Dir+". Any previous state was moved to a subdirectory of the home.")
			}),
		a.newWorkerCommand(), a.newCodecCommand(),
	}
}

// reviewListTimeout keeps an unresponsive engine from delaying `conclave stop`.
const reviewListTimeout = 10 * time.Second

func (a *app) newStopCommand() *cobra.Command {
	const summary = "Stop the engine; open runs resume when it next starts"
	return a.newCommand("stop", summary, cobra.NoArgs, func(ctx context.Context, _ *starter.Client, _ []string) error {
		waitingRuns := a.listLocalReviews(ctx)
		err := a.home.StopEngine(ctx)
		if errors.Is(err, datadir.ErrNotRunning) {
			a.printNotice("The engine is not running.")
			return nil
		}
		if err != nil {
			return err
		}
		a.printNotice("The engine has stopped.")
		for _, envelope := range waitingRuns {
			review := envelope.Review()
			a.printNotice("Run %s has an open review, %s (%s), which expires at %s.", envelope.RunID, review.ID, review.Type,
				review.Deadline.Local().Format(time.DateOnly+" 15:04 MST"))
		}
		if len(waitingRuns) > 0 {
			a.printNotice(
				"Deadlines still apply, and no reminder is sent until the engine starts. `conclave reviews` starts it.",
			)
		}
		return nil
	})
}

// listLocalReviews returns the runs with an open review on a running engine.
// It returns no error, because a failure must not prevent `conclave stop`.
func (a *app) listLocalReviews(ctx context.Context) []run.Envelope {
	ctx, cancel := context.WithTimeout(ctx, reviewListTimeout)
	defer cancel()
	if _, err := a.home.FindEngine(ctx); err != nil {
		return nil
	}
	// Without Options.Binary, the client uses the running engine whatever its build.
	client, err := starter.New(starter.Options{Home: a.home.Dir, Local: true})
	if err != nil {
		return nil
	}
	defer client.Close()
	waitingRuns, err := client.Reviews(ctx)
	if err != nil {
		a.printNotice("Open reviews could not be listed: %v", err)
	}
	return waitingRuns
}

// reportSuccess prints message if err is nil, and returns err.
func (a *app) reportSuccess(err error, message string) error {
	if err == nil {
		a.printNotice("%s", message)
	}
	return err
}

func (a *app) newEnvCommand() *cobra.Command {
	command := a.newCommand("env", "Print the settings that let the temporal CLI reach the engine", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			runningEngine, err := client.PublishSettings(ctx)
			if err != nil {
				return err
			}
			variables := map[string]string{}
			var script strings.Builder
			for _, variable := range [][2]string{
				{"TEMPORAL_ADDRESS", runningEngine.Address}, {"TEMPORAL_NAMESPACE", datadir.Namespace},
				{"TEMPORAL_API_KEY", runningEngine.Token}, {"TEMPORAL_TLS", "false"},
				{"TEMPORAL_CODEC_ENDPOINT", runningEngine.UIURL + "/codec"},
				{"TEMPORAL_CODEC_AUTH", "Bearer " + runningEngine.Token},
			} {
				variables[variable[0]] = variable[1]
				fmt.Fprintf(&script, "export %s='%s'\n", variable[0], variable[1])
			}
			if a.jsonOutput {
				return a.printJSON(variables)
			}
			_, err = fmt.Fprint(a.stdout, script.String())
			return err
		})
	command.Example = `  eval "$(conclave env)"; temporal workflow list`
	return a.addJSONFlag(command)
}

func (a *app) newServeCommand() *cobra.Command {
	background := false
	command := a.newCommand("serve", "Run the engine in the foreground", cobra.NoArgs,
		func(ctx context.Context, _ *starter.Client, _ []string) error {
			settings, err := config.Read(a.home, "")
			if !background {
				settings, err = config.Load(ctx, a.home, ".", os.Getenv)
			}
			if err != nil {
				return err
			}
			payloadCodec, err := codec.Load("", settings.Config.CodecKeyFile)
			if err != nil {
				return err
			}
			settingsStore := &config.SettingsStore{CodecKeyID: payloadCodec.KeyID()}
			if !background {
				settingsStore.Put(config.PutSettingsRequest{Settings: settings, Default: true})
				settingsStore.PutWebhookVariables(config.CollectProjectWebhookVariables(a.home, os.Getenv))
				if user, err := config.Read(a.home, ""); err == nil {
					settingsStore.PutWebhookVariables(user.Config.CollectWebhookVariables(os.Getenv))
				}
			}
			control := http.NewServeMux()
			control.Handle(config.SettingsPath, settingsStore)
			control.HandleFunc(config.WebhookVariablesPath, settingsStore.HandleWebhookVariables)
			pages := &web.Switch{Home: a.home, Store: settingsStore}
			control.HandleFunc(web.ClusterPath, pages.HandleCluster)
			return engine.Run(ctx, engine.Options{
				Home: a.home, Background: background, ControlHandler: control, Codec: payloadCodec,
				NewWebHandler: pages.NewHandler,
				StartWorker: func(temporal history.Reader) (func(), error) {
					return worker.Start(
						worker.Options{Home: a.home, SettingsStore: settingsStore, SharesFiles: true, IsSoleWorker: true,
							Temporal: temporal},
					)
				},
				OnReady: func(runningEngine *datadir.Engine) {
					if !background {
						a.printNotice("The engine is serving %s at %s. `conclave ui` opens its page; Ctrl-C stops it.", a.home.Dir,
							runningEngine.Address)
					}
				},
			})
		})
	command.Flags().BoolVar(&background, "background", false, "run as an engine that a command started")
	_ = command.Flags().MarkHidden("background")
	return command
}
