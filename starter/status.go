package starter

import (
	"context"
	"errors"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/run"
)

// Status describes the engine, cluster and providers that runs would use.
type Status struct {
	Version string `json:"version"`
	Home    string `json:"home"`
	// Engine is nil when none is running.
	Engine *EngineStatus `json:"engine"`
	// Cluster is nil unless runs execute on a cluster.
	Cluster   *ClusterStatus   `json:"cluster,omitempty"`
	Providers []ProviderStatus `json:"providers"`
	Warnings  []string         `json:"warnings,omitempty"`
}

// EngineStatus describes the local engine, without its token.
type EngineStatus struct {
	PID     int    `json:"pid"`
	Address string `json:"address"`
	UIURL   string `json:"uiUrl"`
	Version string `json:"version"`
}

// ClusterStatus describes a cluster.
type ClusterStatus struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	// Workers counts the workers that polled in the last minute.
	Workers int    `json:"workers"`
	Error   string `json:"error,omitempty"`
}

// ProviderStatus describes an enabled provider.
type ProviderStatus struct {
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	Local bool   `json:"local"`
	Error string `json:"error,omitempty"`
}

// Status starts nothing, and calls no model.
func (c *Client) Status(ctx context.Context) (Status, error) {
	settings, err := c.engine.LoadSettings(ctx, c.options.Project)
	if err != nil {
		return Status{}, err
	}
	status := Status{Version: datadir.Version(), Home: c.engine.Home.Dir, Providers: []ProviderStatus{},
		Warnings: settings.ListWarnings()}
	for _, provider := range settings.Providers {
		model, err := llm.ResolveModel(ctx, provider, "", settings.Config.Models)
		status.Providers = append(status.Providers,
			ProviderStatus{Name: provider.Name, Model: model.ID, Local: model.Local, Error: getErrorMessage(err)})
	}
	if engine, err := c.engine.Home.FindEngine(ctx); err == nil {
		status.Engine = &EngineStatus{PID: engine.PID, Address: engine.Address, UIURL: engine.UIURL,
			Version: engine.Version}
	} else if !errors.Is(err, datadir.ErrNotRunning) {
		return status, err
	}
	if c.engine.UsesCluster() {
		status.Cluster = c.getClusterStatus(ctx)
	}
	return status, nil
}

func (c *Client) getClusterStatus(ctx context.Context) *ClusterStatus {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	options, _ := connection.LoadClientOptions(c.options.Getenv) // Connecting reports the same error.
	status := &ClusterStatus{Address: options.HostPort, Namespace: options.Namespace}
	err := c.runWithConnection(ctx, true, func(ctx context.Context, conn *serverConnection) (err error) {
		status.Namespace = conn.Namespace
		status.Workers, err = conn.countWorkers(ctx)
		return err
	})
	status.Error = getErrorMessage(err)
	return status
}

func getErrorMessage(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Roster lists the built-in personas and councils, with the user's and the project's.
func (c *Client) Roster() (run.Roster, error) {
	settings, err := config.Read(c.engine.Home, c.options.Project)
	return run.Roster(participants.NewRoster(settings.Config.Roster)), err
}

// EngineAccess holds the address and the credentials of the local engine. Never log it.
type EngineAccess struct {
	// Address is Temporal's gRPC frontend.
	Address string
	UIURL   string
	Token   string
	// NewSignInURL returns a link that signs a browser in and redirects it to path.
	NewSignInURL func(path string) string
}

// PublishSettings starts the local engine if necessary, and publishes the caller's settings as the default for
// runs that are started from Temporal's tools or the web UI.
func (c *Client) PublishSettings(ctx context.Context) (access *EngineAccess, err error) {
	settings, err := c.engine.LoadSettings(ctx, c.options.Project)
	if err != nil {
		return nil, err
	}
	err = c.runWithConnection(ctx, false, func(ctx context.Context, conn *serverConnection) error {
		engine := conn.Engine
		access = &EngineAccess{engine.Address, engine.UIURL, engine.Token, engine.NewSignInURL}
		_, err := conn.SendSettings(ctx, config.PutSettingsRequest{Settings: settings, Default: true})
		return err
	})
	return access, err
}

// Ping checks that a run could start now: it starts the local engine if necessary, or checks that the
// cluster has a worker.
func (c *Client) Ping(ctx context.Context) error {
	return c.runWithConnection(ctx, c.engine.UsesCluster(), func(ctx context.Context, conn *serverConnection) error {
		workers, err := conn.countWorkers(ctx)
		if err == nil && workers == 0 && conn.Engine == nil {
			return errors.New("the cluster has no worker; start `conclave worker`")
		}
		return err
	})
}
