package mcppool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/config"
)

// valueMask is the mask of secrets.Mask for a known value, so a later step rejects it as an argument.
const valueMask = "[secret:provider-key]"

// redactor removes a server's environment and header values from what the server returns.
type redactor struct {
	// results writes valueMask, and errors writes ${NAME}.
	results, errors *strings.Replacer
	// shortValues holds, by name, the values that are replaced only when they follow their names.
	shortValues map[string]string
}

func newRedactor(server Server) redactor {
	r := redactor{shortValues: map[string]string{}}
	var resultPairs, errorPairs []string
	values := server.Config.ListPrivateValues(server.Environ)
	// One value may contain another.
	slices.SortStableFunc(values, func(a, b config.PrivateValue) int { return cmp.Compare(len(b.Value), len(a.Value)) })
	for _, private := range values {
		reference := "${" + private.Name + "}"
		if private.IsShort() {
			r.shortValues[private.Name] = private.Value
			assignment := private.Name + "="
			resultPairs = append(resultPairs, assignment+private.Value, assignment+valueMask)
			errorPairs = append(errorPairs, assignment+private.Value, assignment+reference)
			continue
		}
		for _, encoding := range private.ListEncodings() {
			errorPairs = append(errorPairs, encoding, reference)
			// The activity masks a credential's literal form and counts it in a warning. The identity mapping prevents
			// the replacement of a shorter value inside it, which would break that match.
			replacement := valueMask
			if private.IsCredential() && encoding == private.Value {
				replacement = encoding
			}
			resultPairs = append(resultPairs, encoding, replacement)
		}
	}
	if len(errorPairs) > 0 {
		r.results, r.errors = strings.NewReplacer(resultPairs...), strings.NewReplacer(errorPairs...)
	}
	return r
}

// redactResult redacts decoded tokens, so that JSON escapes cannot bypass redaction.
func (r redactor) redactResult(data json.RawMessage) (json.RawMessage, error) {
	if r.results == nil {
		return data, nil
	}
	var output bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(data), lenient...), jsontext.NewEncoder(&output, lenient...)
	for previous := ""; ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(output.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		content := token.String()
		if kind := token.Kind(); kind == '"' || kind == '0' {
			container, tokenCount := decoder.StackIndex(decoder.StackDepth())
			isMemberValue := container == '{' && tokenCount%2 == 0
			if value, isShort := r.shortValues[previous]; isShort && isMemberValue && value == content {
				token = jsontext.String(valueMask)
			} else if redacted := r.results.Replace(content); redacted != content {
				token = jsontext.String(redacted)
			}
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
		previous = content
	}
}

func (r redactor) redactError(err error) error {
	if r.errors == nil {
		return err
	}
	return redactedError{message: r.errors.Replace(err.Error()), cause: err}
}

// redactedError keeps its cause for errors.Is.
type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }
