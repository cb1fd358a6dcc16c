package listen

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestServeLoopback(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	baseURLs, result := make(chan string, 1), make(chan error, 1)
	go func() {
		result <- ServeLoopback(ctx, ":0", http.NotFoundHandler(), func(baseURL string) { baseURLs <- baseURL })
		close(baseURLs)
	}()
	baseURL := <-baseURLs
	require.Contains(t, baseURL, "http://127.0.0.1:")
	for host, expected := range map[string]int{
		"localhost:1": http.StatusNotFound, "[::1]:1": http.StatusNotFound, "127.0.0.1": http.StatusNotFound,
		"example.test": http.StatusForbidden, "localhost.example.test": http.StatusForbidden,
	} {
		t.Run("Host "+host, func(t *testing.T) {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL, nil)
			require.NoError(t, err)
			request.Host = host
			response, err := new(http.Transport).RoundTrip(request)
			require.NoError(t, err)
			defer response.Body.Close()
			assert.Equal(t, expected, response.StatusCode)
		})
	}
	t.Run("address in use", func(t *testing.T) {
		assert.True(t, run.IsInvalid(Serve(ctx, strings.TrimPrefix(baseURL, "http://"), nil, nil)))
	})
	cancel()
	assert.NoError(t, <-result)
}

func TestServeLoopbackRejectsAddress(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", "[::]:0", "8765"} {
		t.Run(address, func(t *testing.T) {
			assert.ErrorContains(t, ServeLoopback(t.Context(), address, nil, nil), "not a loopback address")
		})
	}
}

func TestRestrictOrigins(t *testing.T) {
	const allowed = "https://ui.test"
	handler := RestrictOrigins([]string{allowed}, http.NotFoundHandler())
	for name, test := range map[string]struct {
		method, origin string
		expectedStatus int
		expectedHeader string
	}{
		"no origin":      {http.MethodPost, "", http.StatusNotFound, ""},
		"same origin":    {http.MethodPost, "http://localhost:1", http.StatusNotFound, ""},
		"allowed origin": {http.MethodPost, allowed, http.StatusNotFound, allowed},
		"preflight":      {http.MethodOptions, allowed, http.StatusOK, allowed},
		"other port":     {http.MethodPost, "http://localhost:2", http.StatusForbidden, ""},
		"opaque origin":  {http.MethodPost, "null", http.StatusForbidden, ""},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(test.method, "http://localhost:1/", nil), httptest.NewRecorder()
			request.Header.Set("Origin", test.origin)
			handler.ServeHTTP(response, request)
			assert.Equal(t, test.expectedStatus, response.Code)
			assert.Equal(t, test.expectedHeader, response.Header().Get("Access-Control-Allow-Origin"))
		})
	}
}
