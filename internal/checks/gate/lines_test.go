package gate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindAddedLinesRandomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var before, after []string
		var expected []int
		for i := range 1 + random.IntN(600) {
			line := fmt.Sprint("línea ", i)
			switch editKind := random.IntN(12); {
			case editKind == 0 && i > 0:
				after, expected = append(after, line), append(expected, len(after)+1)
			case editKind == 1:
				before = append(before, line)
			default:
				before, after = append(before, line), append(after, line)
			}
		}
		if len(after) > 0 {
			require.Equal(t, expected, findAddedLines(strings.Join(before, "\n"), strings.Join(after, "\n")+"\n"))
		}
	}
}

func TestFindAddedLinesDuplicateBlocks(t *testing.T) {
	assert.Equal(t, []int{4, 5, 6}, findAddedLines("f\nbug\n}\nend\n", "f\nbug\n}\ng\nbug\n}\nend\n"))
	assert.Equal(t, []int{2, 3}, findAddedLines("a\n", "a\na\na\n"))
}

func TestFindAddedLinesTrailingNewline(t *testing.T) {
	assert.Equal(t, []int{2}, findAddedLines("a", "a\nb"))
}
