package github

import (
	"fmt"
	"path"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// FormatAnnotation returns the workflow command that shows finding in GitHub Actions. It is always one line.
// pathPrefix is the project's path in the repository.
func FormatAnnotation(finding run.Finding, pathPrefix string) string {
	level := "warning"
	if finding.Blocking {
		level = "error"
	}
	escapeProperty := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace
	return fmt.Sprintf("::%s file=%s,line=%d,endLine=%d::%s", level,
		escapeProperty(path.Join(pathPrefix, finding.File)),
		finding.Line, max(finding.Line, finding.EndLine),
		strings.ReplaceAll(text.TruncateLine(finding.Message, maxDescriptionLength), "%", "%25"))
}
