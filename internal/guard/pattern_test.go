package guard

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

func TestCommandPattern(t *testing.T) {
	for _, test := range []struct {
		pattern, command string
		expected         bool
	}{
		{"kubectl delete", "kubectl -n prod delete pod", true},
		{"kubectl delete", "kubectl get delete", false},
		{"kubectl delete", "kubectl --namespace=a get delete", false},
		{"gcloud ... delete", "gcloud sql instances delete a", true},
		{"gcloud ... delete", "gcloud delete", true},
		{"aws * delete-*", "aws --region a s3api DELETE-bucket", true},
		{"git push -f|--force", "git push origin -uf", true},
		{"git push -f", "git push -F", false},
		{"git push -f", "git push -- -f", false},
		{"git push !--dry-run", "git push --dry-run", false},
		{"rm -rf", "rm -f -r a", true},
		{"curl -X=DELETE", "curl -sX delete", true},
		{"curl -X=DELETE", "curl -X GET delete", false},
		{"./scripts/deploy.sh prod", "deploy.sh prod", true},
	} {
		t.Run(test.pattern+" on "+test.command, func(t *testing.T) {
			pattern, err := rules.ParseCommandPattern(test.pattern)
			require.NoError(t, err)
			argv := strings.Fields(test.command)
			assert.True(t, matchProgram(test.pattern, argv[0]))
			assert.Equal(t, test.expected, matchArgs(pattern, &shell.Command{Program: argv[0], Args: argv[1:]}))
		})
	}
}
