package cli

import (
	"context"
	"log/slog"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/listen"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
	"github.com/conclave/conclave/worker"
)

func (a *app) newWorkerCommand() *cobra.Command {
	address := ""
	command := a.newCommand("worker", "Serve a Temporal cluster's runs, with this process's keys", cobra.NoArgs,
		func(ctx context.Context, _ *starter.Client, _ []string) error {
			if !connection.IsClusterConfigured(a.home, os.Getenv) {
				return run.Invalid("set TEMPORAL_ADDRESS or TEMPORAL_PROFILE to a cluster; the local engine has its own worker")
			}
			settings, err := config.Load(ctx, a.home, "", os.Getenv)
			if err != nil {
				return err
			}
			if len(settings.Providers) == 0 && !settings.Config.WorkersShareFiles {
				return run.Invalid("%s", llm.GetSetupInstructions(""))
			}
			payloadCodec, err := codec.Load(os.Getenv(codec.KeyVariable), settings.Config.CodecKeyFile)
			if err != nil {
				return err
			}
			options, err := connection.LoadClientOptions(os.Getenv)
			if err != nil {
				return err
			}
			temporal, err := connection.Dial(ctx, options, payloadCodec,
				slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
			if err != nil {
				return err
			}
			defer temporal.Client.Close()
			settingsStore := &config.SettingsStore{CodecKeyID: payloadCodec.KeyID()}
			settingsStore.Put(config.PutSettingsRequest{Settings: settings, Default: true})
			return worker.Serve(ctx, worker.Options{Temporal: temporal, Home: a.home, SettingsStore: settingsStore,
				SharesFiles: settings.Config.WorkersShareFiles}, address,
				func(message string) { a.printNotice("%s", message) })
		})
	command.Flags().StringVar(&address, "listen", "", "serve /healthz and /metrics at `ADDR`, such as 127.0.0.1:9464")
	return command
}

func (a *app) newCodecCommand() *cobra.Command {
	address, origins := "", []string(nil)
	command := a.newCommand("codec", "Decrypt payloads for a cluster's Temporal UI and CLI, on this machine", cobra.NoArgs,
		func(ctx context.Context, _ *starter.Client, _ []string) error {
			settings, err := config.Read(a.home, "")
			if err != nil {
				return err
			}
			payloadCodec, err := codec.Load(os.Getenv(codec.KeyVariable), settings.Config.CodecKeyFile)
			if err != nil {
				return err
			}
			if payloadCodec.KeyID() == "" {
				return run.Invalid("no codec key is configured; set %s, or codecKeyFile in the config", codec.KeyVariable)
			}
			// The Temporal UI cannot send a custom header, so the token is part of the URL path.
			routes := http.NewServeMux()
			routes.Handle("/"+payloadCodec.Token()+"/", payloadCodec.NewHTTPHandler())
			return listen.ServeLoopback(ctx, address, listen.RestrictOrigins(origins, routes), func(base string) {
				a.printNotice("The codec endpoint allows %s. Keep its address as secret as the key:",
					text.Pluralize(len(origins), "browser origin"))
				_, _ = a.stdout.Write([]byte(base + "/" + payloadCodec.Token() + "\n"))
			})
		})
	command.Flags().StringVar(&address, "listen", "127.0.0.1:8081", "the loopback `ADDR` to serve at")
	command.Flags().StringArrayVar(&origins, "origin", []string{"http://localhost:8080", "http://127.0.0.1:8080"},
		"the `URL` of a Temporal UI that may call it (repeatable)")
	return command
}
