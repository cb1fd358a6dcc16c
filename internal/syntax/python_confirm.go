package syntax

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"time"
)

// compileSourcesScript compiles NUL-separated sources from stdin without executing them. Text files contain no NUL.
const compileSourcesScript = `
import json, sys
def compiles(source: bytes) -> bool:
    try:
        compile(source, "source", "exec", dont_inherit=True)
    except Exception:
        return False
    return True
print(json.dumps([compiles(s) for s in sys.stdin.buffer.read().split(b"\0")]))
`

// CompileWithPython reports which of sources the installed python3 compiles, using one isolated process.
// It rechecks sources that Parse rejected, because a newer Python may support more syntax. If python3
// fails to run, every result is false.
func CompileWithPython(ctx context.Context, environ, sources []string) []bool {
	if len(sources) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "python3", "-I", "-S", "-c", compileSourcesScript)
	command.Dir, command.Env = os.TempDir(), append([]string{}, environ...)
	command.Stdin = strings.NewReader(strings.Join(sources, "\x00"))
	var accepted []bool
	if output, err := command.Output(); err != nil || json.Unmarshal(output, &accepted) != nil ||
		len(accepted) != len(sources) {
		return make([]bool, len(sources))
	}
	return accepted
}
