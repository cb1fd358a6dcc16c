package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

// ServeMCP starts `conclave mcp --http` on a free port, until the test ends.
func (e *TestEnv) ServeMCP() (url, token string) {
	e.T.Helper()
	bridge := e.StartCLI("mcp", "--http", "127.0.0.1:0")
	e.T.Cleanup(func() { bridge.WaitForExit() })
	address := regexp.MustCompile(`http://\S+/mcp`)
	e.WaitUntil("the bridge to listen", func() bool {
		url = address.FindString(bridge.GetOutput())
		return url != ""
	})
	tokenFile, err := os.ReadFile(filepath.Join(e.Home.Dir, "mcp-token"))
	require.NoError(e.T, err)
	return url, strings.TrimSpace(string(tokenFile))
}

// BuildAnswers returns a valid answer for each prompt of a simulated run.
func BuildAnswers(prompts []gjson.Result) (answers []run.Answer) {
	for i, prompt := range prompts {
		call := fakeprovider.Call{Index: i}
		if schema := prompt.Get("schema"); schema.Exists() {
			call.Schema = []byte(schema.Raw)
		}
		answers = append(answers, run.Answer{ID: prompt.Get("id").Str, Text: fakeprovider.GenerateText(call)})
	}
	return answers
}
