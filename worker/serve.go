package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/activities"
	"github.com/conclave/conclave/internal/listen"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

const probeTimeout = 3 * time.Second

// Serve runs a cluster worker until ctx is done, then drains it. If address is set, it
// serves /healthz and /metrics there until the drain completes.
func Serve(ctx context.Context, options Options, address string, printStatus func(string)) error {
	workerCtx, cancelWorker := context.WithCancelCause(ctx)
	defer cancelWorker(nil)
	options.OnFatal = cancelWorker
	if address != "" {
		monitoringCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		go func() {
			cancelWorker(listen.Serve(monitoringCtx, address, newMonitoringHandler(workerCtx, options.Temporal),
				func(base string) { printStatus("Health and metrics are at " + base + ".") }))
		}()
	}
	drain, err := Start(options)
	if err != nil {
		return fmt.Errorf("start the worker in namespace %s: %w", options.Temporal.Namespace, err)
	}
	printStatus("Serving the task queue " + run.TaskQueue + " in namespace " + options.Temporal.Namespace + ".")
	<-workerCtx.Done()
	printStatus("Draining.")
	drain()
	if cause := context.Cause(workerCtx); !errors.Is(cause, context.Cause(ctx)) {
		return cause
	}
	return nil
}

func newMonitoringHandler(workerCtx context.Context, temporal history.Reader) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(activities.GetCollectors()...)
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "conclave_waiting_reviews",
			Help: "Runs in the namespace that are waiting for a person."},
			func() float64 { return countWaitingReviews(temporal) }))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if workerCtx.Err() != nil {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else if _, err := temporal.Client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
			http.Error(w, "Temporal health check failed", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	return routes
}

// countWaitingReviews returns NaN if the Temporal query fails.
func countWaitingReviews(temporal history.Reader) (count float64) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	for info, err := range temporal.IterateQuery(ctx, openRunsQuery) {
		if err != nil {
			return math.NaN()
		}
		if temporal.DecodeSummary(info).Need == run.NeedReview {
			count++
		}
	}
	return count
}
