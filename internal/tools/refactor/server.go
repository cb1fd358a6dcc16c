// Package refactor is the refactor-assistant tool server.
package refactor

import "github.com/conclave/conclave/internal/tools/toolkit"

// Server returns the handlers of spec.RefactorAssistant.
func Server() toolkit.Server {
	return toolkit.Server{
		"suggest_refactorings": toolkit.NewTypedHandler(suggestRefactorings),
		"extract_function":     toolkit.NewTypedHandler(extractFunction),
	}
}
