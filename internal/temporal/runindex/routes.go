package runindex

import (
	"context"
	"encoding/json"
	"net/http"
)

// Routes of the engine's control channel. An engine of an earlier release has neither.
const (
	TotalsPath = "/engine/runs/totals"
	SearchPath = "/engine/runs/search"
)

// RegisterRoutes serves the index to datadir.Engine.Send.
func (x *Index) RegisterRoutes(routes *http.ServeMux) {
	routes.Handle("POST "+TotalsPath, newJSONHandler(x.GetTotals))
	routes.Handle("POST "+SearchPath, newJSONHandler(x.Search))
}

func newJSONHandler[Request, Response any](handle func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response, err := handle(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(response) // The client reports a truncated response.
	}
}
