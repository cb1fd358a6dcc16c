package command

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestBuildArguments(t *testing.T) {
	project := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(project, "-rf"), nil, 0o600))
	for name, c := range map[string]struct {
		template      run.Command
		filled        string
		expected      []string
		expectedError string
	}{
		"a list is spliced": {run.Command{"p", "-v", "${{ files }}"}, `["p","-v",["a b",2,{"c":true}]]`,
			[]string{"-v", "a b", "2", `{"c":true}`}, ""},
		"a file named like an option": {run.Command{"p", "${{ item }}"}, `["p","-rf"]`, []string{"./-rf"}, ""},
		"an option after --": {run.Command{"p", "--", "${{ item }}"}, `["p","--","-x"]`, []string{"--", "-x"},
			""},
		"an option after a prefix": {run.Command{"p", "-m${{ item }}"}, `["p","-m-x"]`, []string{"-m-x"}, ""},
		"an injected option":       {run.Command{"p", "${{ item }}"}, `["p",["-x"]]`, nil, "as an option"},
		"null":                     {run.Command{"p", "${{ item }}"}, `["p",null]`, nil, "the value is null"},
	} {
		t.Run(name, func(t *testing.T) {
			arguments, err := BuildArguments(c.template, json.RawMessage(c.filled), project)

			assert.Equal(t, c.expected, arguments)
			if c.expectedError != "" {
				assert.ErrorContains(t, err, c.expectedError)
			}
		})
	}
}

func TestSecretAtLimitIsNotExposed(t *testing.T) {
	const secret = "SECRETVALUE"
	mask := strings.NewReplacer(secret, "*").Replace
	for _, offset := range []int{MaxStreamBytes - 3, MaxStreamBytes + maskMarginBytes - 3} {
		t.Run(strconv.Itoa(offset), func(t *testing.T) {
			var buffer prefixBuffer
			// Masking these shortens the text, which moves the margin below the limit.
			head := strings.Repeat(secret, 20_000)
			fmt.Fprint(&buffer, head, strings.Repeat(".", offset-len(head)), secret,
				strings.Repeat(".", MaxStreamBytes))

			whole, truncated := buffer.getMasked(mask)

			assert.Nil(t, whole)
			assert.NotEmpty(t, truncated)
			assert.False(t, strings.Contains(truncated, "S"))
		})
	}
}
