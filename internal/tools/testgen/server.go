// Package testgen is the test-generator tool server: it measures a project's coverage, generates tests
// with a model, and validates them.
package testgen

import "github.com/conclave/conclave/internal/tools/toolkit"

// Server returns the handlers of spec.TestGenerator.
func Server() toolkit.Server {
	return toolkit.Server{
		"generate_tests":   toolkit.NewTypedHandler(generateTests),
		"batch_generate":   toolkit.NewTypedHandler(generateBatch),
		"measure_coverage": toolkit.NewTypedHandler(measureCoverage),
	}
}
