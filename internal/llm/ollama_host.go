package llm

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

const (
	ollamaPort        = "11434"
	defaultOllamaHost = "127.0.0.1:" + ollamaPort
)

// detectOllama fills in p from the environment, and reports whether the server responds.
func (d detector) detectOllama(ctx context.Context, p Provider, e Endpoint) (_ Provider, isEnabled bool, err error) {
	host, source := d.lookupFirstVariable("OLLAMA_HOST")
	if host != "" && host != e.BaseURL {
		p.Local = false // The config's local flag applies only to the configured base URL.
	}
	host = cmp.Or(host, e.BaseURL)
	if strings.EqualFold(host, "off") {
		return p, false, nil
	}
	model, _ := d.lookupFirstVariable("OLLAMA_MODEL")
	p.API, p.Model = Ollama, cmp.Or(model, e.Model)
	if p.BaseURL, err = normalizeBaseURL(Ollama, cmp.Or(host, defaultOllamaHost)); err != nil {
		return p, false, fmt.Errorf("%s: %w", cmp.Or(source, "providers.ollama.baseUrl"), err)
	}

	timeout := 3 * time.Second
	if host == "" { // Ollama is usually absent, and Windows is slow to refuse a connection.
		timeout = 300 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var versionResponse struct{ Version string }
	isReachable := fetchOllamaJSON(ctx, p, "/api/version", nil, &versionResponse) == nil
	return p, isReachable && versionResponse.Version != "", nil
}

// normalizeOllamaURL converts any address format that Ollama accepts in OLLAMA_HOST to a URL.
func normalizeOllamaURL(address string) string {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		scheme, rest = "http", address
	}
	hostPort, path, _ := strings.Cut(rest, "/")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if !hasScheme {
		port = cmp.Or(port, ollamaPort)
	}
	return scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, port), ":") + "/" + path
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback())
}
