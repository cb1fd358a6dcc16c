package llm

import (
	"io"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	// maxResponseBytes bounds a response body. A stream uses about 300 bytes per token.
	maxResponseBytes = 64 << 20
	maxErrorBytes    = 64 << 10
)

var sharedTransport = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, remoteMaxConcurrency
	// Without pings, calls would reuse a connection that broke during system sleep.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return t
})

// transport sends every provider's requests. It follows no redirects, which would send the key and prompt to
// another host. It returns a non-200 response as a *responseError, with the headers that the SDKs would drop.
type transport struct{ headers http.Header }

func (t transport) Do(req *http.Request) (*http.Response, error) {
	maps.Copy(req.Header, t.headers)
	if user := req.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	resp, err := sharedTransport().RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		return nil, &responseError{status: resp.StatusCode, header: resp.Header, body: body}
	}
	resp.Body = drainingBody{http.MaxBytesReader(nil, resp.Body, maxResponseBytes)}
	return resp, nil
}

// drainingBody drains the remaining bytes of a body on Close, so that the connection returns to the pool.
type drainingBody struct{ io.ReadCloser }

func (b drainingBody) Close() error {
	closeTimer := time.AfterFunc(50*time.Millisecond, func() { _ = b.ReadCloser.Close() })
	defer closeTimer.Stop()
	_, _ = io.CopyN(io.Discard, b.ReadCloser, 4<<10)
	return b.ReadCloser.Close()
}
