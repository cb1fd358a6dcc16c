package config

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
)

// SettingsPath is the path of the SettingsStore handler on the engine's private channel.
const SettingsPath = "/settings"

// WebhookVariablesPath is where a SettingsStore receives the variables that webhooks refer to, as a JSON object.
const WebhookVariablesPath = "/webhook-variables"

// PutSettingsRequest is the request that sends a client's settings to the engine.
type PutSettingsRequest struct {
	Settings Settings
	// Default makes them the settings of runs that name none.
	Default bool
}

// PutSettingsResponse is the engine's response to a PutSettingsRequest.
type PutSettingsResponse struct{ ID, CodecKeyID string }

// SettingsStore keeps callers' settings in memory. The zero value is empty and ready.
type SettingsStore struct {
	// CodecKeyID identifies the engine's codec key, so that a client can detect a mismatch.
	CodecKeyID string
	byID       sync.Map
	// webhookVariables lets a restarted engine send reminders for runs whose settings it no longer holds.
	webhookVariables sync.Map
}

// Put stores settings and returns their id.
func (v *SettingsStore) Put(request PutSettingsRequest) string {
	id := request.Settings.ID()
	v.byID.Store(id, request.Settings)
	v.byID.Store(getCallerID(id), request.Settings)
	if request.Default {
		v.byID.Store("", request.Settings)
	}
	return id
}

// Get returns the settings with the given id; "" selects the default settings. If the config has changed, it falls
// back to settings with the same providers and project.
func (v *SettingsStore) Get(id string) (Settings, bool) {
	for _, key := range []string{id, getCallerID(id)} {
		if settings, ok := v.byID.Load(key); ok {
			return settings.(Settings), true
		}
	}
	return Settings{}, false
}

func getCallerID(id string) string {
	prefix, _, _ := strings.Cut(id, ".")
	return prefix
}

// ServeHTTP receives a PutSettingsRequest.
func (v *SettingsStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request PutSettingsRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, "the settings could not be read; run `conclave stop` and try again", http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(PutSettingsResponse{ID: v.Put(request), CodecKeyID: v.CodecKeyID})
}

// PutWebhookVariables stores variables for ExpandWebhook.
func (v *SettingsStore) PutWebhookVariables(variables map[string]string) {
	for name, value := range variables {
		v.webhookVariables.Store(name, value)
	}
}

// HandleWebhookVariables serves WebhookVariablesPath.
func (v *SettingsStore) HandleWebhookVariables(w http.ResponseWriter, r *http.Request) {
	var variables map[string]string
	if err := json.NewDecoder(r.Body).Decode(&variables); err != nil {
		http.Error(w, "expected a JSON object of strings", http.StatusBadRequest)
		return
	}
	v.PutWebhookVariables(variables)
}

// IsSameCaller reports whether two settings ids have the same providers and project.
func IsSameCaller(a, b string) bool { return getCallerID(a) == getCallerID(b) }
