// Package connection connects to Temporal: to the user's cluster by the standard
// client settings, or to the local engine.
package connection

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// IsClusterConfigured reports whether the environment selects a cluster. A default profile alone does not: it may
// belong to another project. Nor does the output of `conclave env`, which points at the local engine.
func IsClusterConfigured(h datadir.Home, getenv func(string) string) bool {
	address := getenv("TEMPORAL_ADDRESS")
	if address == "" {
		return getenv("TEMPORAL_PROFILE") != ""
	}
	local := h.ReadEngineRecord()
	return address != local.Address && (local.Token == "" || getenv("TEMPORAL_API_KEY") != local.Token)
}

// LoadClientOptions reads Temporal's standard client settings.
func LoadClientOptions(getenv func(string) string) (client.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: envLookup(getenv)})
	if err != nil {
		return options, run.Invalid("Temporal's client settings: %v", err)
	}
	return options, nil
}

// NewEngineOptions returns the client options for the local engine.
func NewEngineOptions(engine *datadir.Engine) client.Options {
	return client.Options{HostPort: engine.Address, Namespace: datadir.Namespace,
		Credentials:       client.NewAPIKeyStaticCredentials(engine.Token),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true, GrpcCompression: &client.GrpcCompressionNone{}}}
}

// Dial connects to Temporal. A nil logger discards log output.
func Dial(
	ctx context.Context, options client.Options, payloadCodec codec.Codec, logger *slog.Logger,
) (history.Reader, error) {
	options.DataConverter = payloadCodec.NewDataConverter()
	options.FailureConverter = payloadCodec.NewFailureConverter()
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, newHeartbeatInterceptor())
	options.Logger = log.NewStructuredLogger(cmp.Or(logger, slog.New(slog.DiscardHandler)))
	connection, err := client.DialContext(ctx, options)
	if err != nil {
		return history.Reader{}, fmt.Errorf("connect to Temporal at %s: %w",
			cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	return history.Reader{Client: connection, Converter: options.DataConverter,
		Namespace: cmp.Or(options.Namespace, client.DefaultNamespace)}, nil
}

// envLookup lets envconfig read a caller's environment.
type envLookup func(string) string

func (l envLookup) LookupEnv(name string) (string, bool) { return l(name), l(name) != "" }

// Environ is used only for the TEMPORAL_GRPC_META_ variables, whose names are not known in advance.
func (envLookup) Environ() []string { return envconfig.EnvLookupOS.Environ() }
