package ballast

import (
	"go/build"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRelease(t *testing.T) {
	readHeapGoal := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.NextGC
	}
	assert.Greater(t, readHeapGoal(), uint64(heapBytes))
	assert.Equal(t, heapBytes, Release())
	assert.Less(t, readHeapGoal(), uint64(heapBytes))
}

func TestImportsNothing(t *testing.T) {
	source, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	assert.Empty(t, source.Imports)
}
