package toolkit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/architecture"
	"github.com/conclave/conclave/internal/tools/review"
	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

// samples hold a header, and a function that is repeated to fill a file.
var samples = map[string][2]string{
	"ts": {"import './m0'\n", `export async function load%d(db: Pool, name: string): Promise<User[]> {
  const rows = await db.query('SELECT * FROM users WHERE name = $1', [name])
  return rows.filter((row) => row.active && row.age > 17).map((row) => ({ id: row.id, label: name + row.id }))
}
`},
	"py": {"import m0\n", `def load%d(db: Pool, name: str) -> list[User]:
    rows = db.execute("SELECT * FROM users WHERE name = ?", (name,))
    return [{"id": row.id, "label": f"{name}{row.id}"} for row in rows if row.active and row.age > 17]
`},
	"go": {"package m\n", `func load%d(db *Pool, name string) (users []User) {
	for _, row := range db.Query("SELECT * FROM users WHERE name = ?", name) {
		if row.Active && row.Age > 17 { users = append(users, User{ID: row.ID, Label: name + row.ID}) }
	}
	return users
}
`},
}

// BenchmarkAnalysis measures review, security scan and cycle detection, on modified and on unchanged content.
func BenchmarkAnalysis(b *testing.B) {
	for _, language := range slices.Sorted(maps.Keys(samples)) {
		for _, size := range []struct{ files, functions int }{{10, 20}, {10, 200}, {490, 20}} {
			for _, state := range []string{"new", "unchanged"} {
				b.Run(fmt.Sprintf("%s/files=%d/functions=%d/%s", language, size.files, size.functions, state),
					func(b *testing.B) {
						benchmarkAnalysis(b, language, size.files, size.functions, state == "new")
					})
			}
		}
	}
}

// editCount counts file versions across benchmarks, because the caches are process-wide.
var editCount int

func benchmarkAnalysis(b *testing.B, language string, count, functions int, editsFiles bool) {
	var code strings.Builder
	code.WriteString(samples[language][0])
	for i := range functions {
		fmt.Fprintf(&code, samples[language][1], i)
	}
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("m%d.%s", i, language)] = ""
	}
	paths, err := json.Marshal(slices.Collect(maps.Keys(files)))
	require.NoError(b, err)
	env := tooltest.CreateProject(b, files)
	env.Staged = func(path string) ([]byte, bool, error) {
		_, ok := files[path]
		return fmt.Appendf([]byte(code.String()), samples[language][1], functions+editCount), ok, nil
	}
	run := func(server toolkit.Server, tool, arguments string) {
		require.Empty(b, tooltest.MustCallTool[toolkit.Report](b, server, env, tool, arguments).Skipped)
	}
	analyse := func() {
		run(review.Server(), "batch_review", `{"config":{"severity":"strict"},"filePaths":`+string(paths)+`}`)
		run(security.Server(), "scan_project", `{}`)
		run(architecture.Server(), "find_circular_deps", `{}`)
	}
	analyse()
	b.SetBytes(int64(count * code.Len()))
	for b.Loop() {
		if editsFiles {
			editCount++
		}
		analyse()
	}
}
