// Package docgen is the doc-generator tool server.
package docgen

import "github.com/conclave/conclave/internal/tools/toolkit"

// Server returns the handlers of spec.DocGenerator.
func Server() toolkit.Server {
	return toolkit.Server{
		"generate_jsdoc":     toolkit.NewTypedHandler(generateComments),
		"generate_full_docs": toolkit.NewTypedHandler(generateDocs),
	}
}
