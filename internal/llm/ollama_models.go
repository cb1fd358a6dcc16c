package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// suggestedOllamaModel is recommended in the error when no chat model is installed.
	suggestedOllamaModel = "llama3.2"
	// modelCacheTTL avoids one metadata request per participant.
	modelCacheTTL = 5 * time.Second
)

type modelCacheEntry struct {
	model     Model
	expiresAt time.Time
}

var ollamaModelCache sync.Map // by provider, address and id

// describeOllama returns cached or fetched metadata for a model. An empty id selects an installed model.
func describeOllama(ctx context.Context, p Provider, id string) (Model, error) {
	key := fmt.Sprintln(p.Name, p.BaseURL, p.Local, id)
	if d, ok := ollamaModelCache.Load(key); ok && time.Now().Before(d.(modelCacheEntry).expiresAt) {
		return d.(modelCacheEntry).model, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	m, err := selectOllamaModel(ctx, p, id)
	if err != nil {
		return Model{}, p.classifyError(id, err)
	}
	ollamaModelCache.Store(key, modelCacheEntry{m, time.Now().Add(modelCacheTTL)})
	return m, nil
}

func selectOllamaModel(ctx context.Context, p Provider, id string) (Model, error) {
	if id != "" {
		m, isChatModel, err := fetchOllamaModel(ctx, p, id)
		if err == nil && !isChatModel {
			err = p.newError(Denied, "%s is not a chat model. Set %s to one that is", id,
				p.getSettingName("MODEL", "model"))
		}
		return m, err
	}
	installed, err := listOllamaModels(ctx, p)
	if err != nil {
		return Model{}, err
	}
	for _, name := range installed {
		// Ollama users expect local inference, so a cloud model is never selected by default.
		if m, isChatModel, err := fetchOllamaModel(ctx, p, name); err == nil && isChatModel && m.Price != nil {
			return m, nil
		}
	}
	if ctx.Err() != nil {
		return Model{}, ctx.Err()
	}
	return Model{}, p.newError(Denied,
		"no local chat model is installed. Run `ollama pull %s`, or set %s to use a cloud model",
		suggestedOllamaModel, p.getSettingName("MODEL", "model"))
}

// listOllamaModels returns the names of the installed models, newest first.
func listOllamaModels(ctx context.Context, p Provider) (names []string, err error) {
	var installed struct{ Models []struct{ Name string } }
	err = fetchOllamaJSON(ctx, p, "/api/tags", nil, &installed)
	for _, model := range installed.Models {
		names = append(names, model.Name)
	}
	return names, err
}

func fetchOllamaModel(ctx context.Context, p Provider, id string) (m Model, isChatModel bool, err error) {
	var response struct {
		Capabilities []string
		RemoteHost   string         `json:"remote_host"`
		Info         map[string]any `json:"model_info"`
	}
	if err := fetchOllamaJSON(ctx, p, "/api/show", map[string]string{"model": id}, &response); err != nil {
		return Model{}, false, err
	}
	length, _ := response.Info[fmt.Sprint(response.Info["general.architecture"], ".context_length")].(float64)
	m = Model{Provider: p.Name, ID: id, ContextTokens: int(length), InitialOutputTokens: ollamaReasoningOutputTokens}
	if !slices.Contains(response.Capabilities, "thinking") {
		m.InitialOutputTokens, m.HasNoReasoning = ollamaAnswerOutputTokens, true
	}
	m.HasNoToolCalls = !slices.Contains(response.Capabilities, "tools")
	if !hasCloudTag(id) && response.RemoteHost == "" {
		m.Price = &Price{}
		m.Local = p.Local || isLoopback(p.BaseURL)
	}
	if response.Capabilities == nil { // Older servers report no capabilities.
		return m, !strings.Contains(id, "embed"), nil
	}
	return m, slices.Contains(response.Capabilities, "completion"), nil
}

func hasCloudTag(id string) bool {
	id = strings.ToLower(id)
	return strings.HasSuffix(id, ":cloud") || strings.HasSuffix(id, "-cloud")
}

// fetchOllamaJSON sends one request and decodes its JSON response into target.
func fetchOllamaJSON(ctx context.Context, p Provider, path string, body, target any) error {
	resp, err := sendOllamaRequest(ctx, p, path, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(target)
}

// sendOllamaRequest posts body as JSON, or with no body, makes a GET request.
func sendOllamaRequest(ctx context.Context, p Provider, path string, body any) (*http.Response, error) {
	method, encoded := http.MethodGet, new(bytes.Buffer)
	if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, p.BaseURL+path, encoded)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if p.Key != "" {
		req.Header.Set("Authorization", "Bearer "+p.Key)
	}
	return transport{p.Headers}.Do(req)
}
