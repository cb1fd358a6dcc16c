package secrets

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkMask(b *testing.B) {
	for _, input := range []struct{ name, unit string }{
		{"prose", "They ask whether the API should keep its access tokens. It depends on the risks.\n"},
		{"code", "\tif value, ok := s.cache[key]; ok {\n\t\treturn fmt.Errorf(\"read %q: %w\\n\", name, err)\n\t}\n"},
		{"secrets", "token=" + githubToken + " "},
		{"letter", "a"},
		{"keyword", "key"},
		{"assignment", "key="},
		{"curl", "curl "},
		{"escape", "%25"},
		{"header", "-----BEGIN "},
	} {
		for _, size := range []int{10 << 10, 1 << 20} {
			content := strings.Repeat(input.unit, size/len(input.unit))
			b.Run(fmt.Sprintf("%s/%dKB", input.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					Mask(content)
				}
			})
		}
	}
}
