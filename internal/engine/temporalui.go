package engine

import (
	"io/fs"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"google.golang.org/grpc/metadata"

	"github.com/conclave/conclave/internal/datadir"
)

// The UI omits its own Content-Security-Policy when it is served under a path prefix. This policy
// restricts it to the engine's origin.
const temporalUIPolicy = "default-src 'self' 'unsafe-inline' data: blob:"

// newTemporalUIHandler returns the handler of the Temporal UI, which is initialized lazily.
func (e *engine) newTemporalUIHandler() http.Handler {
	routes := sync.OnceValues(e.newTemporalUIRouter)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, err := routes()
		if err != nil {
			http.Error(w, "set up the Temporal UI: "+err.Error(), http.StatusInternalServerError)
			return
		}
		// Most of its routes forward the header, but the history download uses the context.
		bearer := "Bearer " + e.record.Token
		r = r.Clone(metadata.AppendToOutgoingContext(r.Context(), "authorization", bearer))
		r.Header.Set("Authorization", bearer)
		// The UI's router matches on RequestURI, and expects its whole public path there.
		r.RequestURI = e.record.BasePath() + r.URL.RequestURI()
		handler.ServeHTTP(w, r)
	})
}

// newTemporalUIRouter mounts the UI's routes directly. Its own server would open an unauthenticated port.
func (e *engine) newTemporalUIRouter() (http.Handler, error) {
	publicPath := e.record.BasePath() + datadir.TemporalUIRoot
	settings := &config.Config{
		TemporalGRPCAddress: e.record.Address,
		PublicPath:          publicPath,
		DefaultNamespace:    datadir.Namespace,
		DisableNewsFetch:    true,
		NotifyOnNewVersion:  false,
	}
	// The endpoint has no host, so it is same-origin at both 127.0.0.1 and localhost.
	settings.Codec.Endpoint = e.record.BasePath() + codecPath
	provider, err := config.NewConfigProviderWithRefresh(settings)
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	router := echo.New()
	router.Pre(route.PublicPath(publicPath))
	router.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Before(func() { c.Response().Header().Add("Content-Security-Policy", temporalUIPolicy) })
			return next(c)
		}
	})
	if err := route.SetAPIRoutes(router, provider, nil); err != nil {
		return nil, err
	}
	route.SetRenderRoute(router, "/")
	return router, route.SetUIRoutes(router, publicPath, assets, provider)
}
