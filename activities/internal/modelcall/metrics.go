package modelcall

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

type counters struct{ calls, retries, hedges, inputTokens, outputTokens, cost *prometheus.CounterVec }

var getCounters = sync.OnceValue(func() counters {
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "conclave", Name: name, Help: help},
			[]string{"provider", "model"})
	}
	return counters{
		calls:        counter("model_calls_total", "Requests sent to models, retries and hedges included."),
		retries:      counter("model_retries_total", "Requests that repeated a failed or lost one."),
		hedges:       counter("model_hedges_total", "Requests that doubled a stalled one."),
		inputTokens:  counter("input_tokens_total", "Tokens sent to models."),
		outputTokens: counter("output_tokens_total", "Tokens received from models."),
		cost:         counter("cost_usd_total", "Cost in US dollars of the requests whose price is known."),
	}
})

// GetCollectors returns this process's counters of model calls.
func GetCollectors() []prometheus.Collector {
	m := getCounters()
	return []prometheus.Collector{m.calls, m.retries, m.hedges, m.inputTokens, m.outputTokens, m.cost}
}

func recordCallMetrics(model llm.Model, billedUsage run.Usage, retry bool) {
	add := func(counter *prometheus.CounterVec, amount float64) {
		counter.WithLabelValues(model.Provider, model.ID).Add(max(amount, 0))
	}
	retries := 0.0
	if retry {
		retries = 1
	}
	m := getCounters()
	add(m.calls, float64(billedUsage.Calls))
	add(m.retries, retries)
	add(m.hedges, float64(billedUsage.Hedges))
	add(m.inputTokens, float64(billedUsage.InputTokens))
	add(m.outputTokens, float64(billedUsage.OutputTokens))
	add(m.cost, billedUsage.KnownCostUSD)
}
