package engine

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"sync/atomic"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/server/common/authorization"
	servercluster "go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
)

const (
	clusterName = "active"
	storeName   = "sqlite"
)

// listServices includes internal-frontend so that Temporal's own workers need no token.
func listServices() []primitives.ServiceName {
	return []primitives.ServiceName{
		primitives.FrontendService, primitives.InternalFrontendService,
		primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
	}
}

// server is the embedded Temporal server.
type server struct {
	engine   *engine
	temporal temporal.Server
	// internalToken distinguishes the engine's own calls from a user's, which reset the idle timer.
	internalToken string
	stopping      atomic.Bool
}

func (e *engine) startServer(id *identity) (*ports, *server, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		ports, err := reservePorts(e.Home.ReadEngineRecord())
		if err != nil {
			return nil, nil, err
		}
		e.record = ports.newEngineRecord(id)
		// Temporal's own workers start first, and would spend 300 ms hashing the binary.
		worker.SetBinaryChecksum(e.record.Build) //nolint:staticcheck // nothing else reaches those workers
		s := &server{engine: e, internalToken: rand.Text()}
		if err = s.start(ports, id); err == nil {
			return ports, s, nil
		}
		ports.close()
		// Another process may bind a port between its release and Temporal's bind.
		if attempt == attempts || !errorContainsAny(err, "Failed to start gRPC listener") {
			return nil, nil, fmt.Errorf("start the embedded Temporal server: %w", err)
		}
	}
}

func (s *server) start(p *ports, id *identity) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case fatalError:
			err = failure
		default:
			panic(failure)
		}
	}()
	// Static hosts, because Temporal's gossip membership takes a minute to recover from a crash.
	hosts := map[primitives.ServiceName]static.Hosts{}
	var names []string
	for _, service := range listServices() {
		hosts[service] = static.SingleLocalHost(p.getAddress(service))
		names = append(names, string(service))
	}
	s.temporal, err = temporal.NewServer(
		temporal.WithConfig(newServerConfig(p, s.engine.database.config)),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(newDynamicConfig()),
		temporal.WithLogger(serverLog{s}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithTLSConfigFactory(id),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return s }),
		temporal.WithAuthorizer(s),
		temporal.WithChainedFrontendGrpcInterceptors(s.engine.eraseOnDelete),
	)
	if err != nil {
		return err
	}
	return s.temporal.Start()
}

// newServerConfig names no metrics, profiling or HTTP port, so none is opened.
func newServerConfig(p *ports, store *config.SQL) *config.Config {
	c := &config.Config{
		Persistence: config.Persistence{
			DefaultStore:     storeName,
			VisibilityStore:  storeName,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{storeName: {SQL: store}},
		},
		ClusterMetadata: &servercluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]servercluster.ClusterInformation{clusterName: {
				Enabled:                true,
				InitialFailoverVersion: 1,
				RPCAddress:             p.getAddress(primitives.FrontendService),
			}},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
	}
	for service, port := range p.services {
		c.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	return c
}

func (s *server) dial(ctx context.Context) (history.Reader, error) {
	internalEngine := &datadir.Engine{Address: s.engine.record.Address, Token: s.internalToken}
	return connection.Dial(ctx, connection.NewEngineOptions(internalEngine), s.engine.Codec, s.engine.log)
}

func (s *server) stop() {
	s.stopping.Store(true)
	if err := s.temporal.Stop(); err != nil {
		s.engine.log.Error("stop the embedded Temporal server", "error", err)
	}
	if _, err := s.engine.database.truncateWriteAheadLog(); err != nil {
		s.engine.log.Error("close the database", "error", err)
	}
}

// GetClaims grants the admin role to a caller with a valid token, and no role to any other.
func (s *server) GetClaims(caller *authorization.AuthInfo) (*authorization.Claims, error) {
	switch {
	case hasBearerToken(caller.AuthToken, s.internalToken):
	case hasBearerToken(caller.AuthToken, s.engine.record.Token):
		s.engine.idleTracker.recordActivity()
	default:
		return nil, nil
	}
	return &authorization.Claims{System: authorization.RoleAdmin}, nil
}

// Authorize differs from Temporal's default in refusing health checks too.
func (*server) Authorize(
	_ context.Context, claims *authorization.Claims, _ *authorization.CallTarget,
) (authorization.Result, error) {
	if claims != nil && claims.System&authorization.RoleAdmin != 0 {
		return authorization.Result{Decision: authorization.DecisionAllow}, nil
	}
	return authorization.Result{Decision: authorization.DecisionDeny}, nil
}

// hasBearerToken reports whether an Authorization header carries token.
func hasBearerToken(header, token string) bool { return isEqualConstantTime(header, "Bearer "+token) }

func isEqualConstantTime(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}
