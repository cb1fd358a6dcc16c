package toolkit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/review"
	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

// FuzzRules checks that no input makes a rule fail or report a line outside the file.
func FuzzRules(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample[0] + fmt.Sprintf(sample[1], 0))
	}
	f.Add("x = md5(eval(request.args['a'])); db.query('select a from b where c = %s' % x); exec('sh', ['-c', x])")
	env := tooltest.CreateProject(f, nil)
	f.Fuzz(func(t *testing.T, content string) {
		// The appended comment makes every input pass the scanner's prefilter.
		env.Staged = func(path string) ([]byte, bool, error) {
			if path == "a.py" {
				return []byte(content + "\n# md5"), true, nil
			}
			return []byte(content + "\n// md5"), true, nil
		}
		const arguments = `{"filePaths":["a.ts","a.js","a.py","a.go"]}`
		for _, report := range []toolkit.Report{
			tooltest.MustCallTool[toolkit.Report](t, security.Server(), env, "scan_files", arguments),
			tooltest.MustCallTool[toolkit.Report](t, review.Server(), env, "batch_review", arguments),
		} {
			for _, finding := range report.Findings {
				require.True(t, finding.Line >= 1 && finding.Line <= len(content)+2, "%+v", finding)
			}
		}
	})
}
