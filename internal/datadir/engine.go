package datadir

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// ErrNotRunning means that no engine is serving the home.
var ErrNotRunning = errors.New("the engine is not running")

// Routes of the engine's control channel. Clients and engines of different versions share them, so
// they must not change.
const (
	PingPath         = "/engine/ping"
	StopPath         = "/engine/stop"
	RuntimeStatsPath = "/engine/vitals"
)

// RuntimeStats holds the engine's runtime statistics, for finding leaks.
type RuntimeStats struct {
	Goroutines int `json:"goroutines"`
	// HeapBytes is the live heap size after a garbage collection.
	HeapBytes uint64 `json:"heapBytes"`
}

// StopRequest asks the engine to drain and exit.
type StopRequest struct {
	OnlyIfIdle bool `json:"unlessBusy"`
}

// StopReply reports whether the engine accepted a StopRequest.
type StopReply struct {
	Stopping bool `json:"stopping"`
}

// Engine describes an engine process. It contains the token, so never log it.
type Engine struct {
	PID     int    `json:"pid"`
	Address string `json:"address"` // Temporal's gRPC frontend
	UIURL   string `json:"uiUrl"`   // with no token and no trailing slash
	Token   string `json:"token"`
	Version string `json:"version"`
	Build   string `json:"build"`

	ControlAddress string `json:"controlAddress"`
	// Certificate (DER) identifies the process: its key never leaves that process's memory.
	Certificate []byte `json:"certificate"`
}

// ReadEngineRecord returns what the latest engine published, whether or not it still
// runs. With no readable record, it returns the zero Engine.
func (h Home) ReadEngineRecord() Engine {
	var e Engine
	data, err := os.ReadFile(h.path(recordFile))
	if err != nil || json.Unmarshal(data, &e) != nil {
		return Engine{}
	}
	return e
}

// WriteEngineRecord writes the engine record that clients read to find the engine.
func (h Home) WriteEngineRecord(e *Engine) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return h.writeFile(recordFile, data)
}

// Send posts body as JSON to the engine's private control channel, and decodes the response into reply
// unless that is nil. If this engine has exited or is stopping, the error is ErrNotRunning, and no
// data was sent to any other process that now listens on its port.
func (e *Engine) Send(ctx context.Context, path string, body, reply any) error {
	payload, err := json.Marshal(body)
	if err != nil {
		return fmt.Errorf("encode a request to the engine: %w", err)
	}
	url := "https://" + e.ControlAddress + "/" + strings.TrimPrefix(path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		return fmt.Errorf("create a request to the engine: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+e.Token)
	request.Header.Set("Content-Type", "application/json")

	// A bare transport uses no proxy and follows no redirect.
	transport := &http.Transport{TLSClientConfig: e.TLSConfig(), DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	defer response.Body.Close()
	return readReply(response, reply)
}

func readReply(response *http.Response, reply any) error {
	switch {
	case response.StatusCode == http.StatusGone:
		return ErrNotRunning
	case response.StatusCode >= http.StatusMultipleChoices:
		message, _ := io.ReadAll(response.Body)
		return fmt.Errorf("the engine returned HTTP %s: %s", response.Status, bytes.TrimSpace(message))
	case reply == nil:
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return fmt.Errorf("read the engine's reply: %w", err)
	}
	return nil
}

// TLSConfig trusts this engine process and nothing else.
func (e *Engine) TLSConfig() *tls.Config {
	roots := x509.NewCertPool()
	if certificate, err := x509.ParseCertificate(e.Certificate); err == nil {
		roots.AddCert(certificate)
	}
	return &tls.Config{
		RootCAs:          roots,
		MinVersion:       tls.VersionTLS13,
		CurvePreferences: []tls.CurveID{tls.X25519}, // the fastest; every command does a handshake
	}
}
