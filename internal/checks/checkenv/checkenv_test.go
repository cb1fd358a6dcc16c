package checkenv

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewExcludeMatcher(t *testing.T) {
	for name, c := range map[string]struct{ patterns, excluded, included []string }{
		"no patterns":   {included: []string{"a.go"}},
		"empty pattern": {patterns: []string{""}, included: []string{"a.go", "src/a.go"}},
		"name at any depth": {[]string{"*.pb.go"}, []string{"a.pb.go", "api/v1/a.pb.go"},
			[]string{"a.go", "a.pb.go.txt"}},
		"directory": {[]string{"examples/"}, []string{"examples/a.go", "web/examples/b/a.go"},
			[]string{"examples", "examples.go", "my-examples/a.go"}},
		"leading slash": {[]string{"/build"}, []string{"build", "build/a.go"}, []string{"src/build/a.go"}},
		"inner slash":   {[]string{"src/*.go"}, []string{"src/a.go"}, []string{"web/src/a.go", "src/b/a.go"}},
		"double star": {[]string{"src/**/generated"}, []string{"src/generated/a.go", "src/a/b/generated/a.go"},
			[]string{"generated/a.go"}},
		"negation":             {[]string{"*.ts", "!a.ts"}, []string{"b.ts"}, []string{"a.ts"}},
		"last pattern applies": {patterns: []string{"!a.ts", "*.ts"}, excluded: []string{"a.ts"}},
		"letter case":          {[]string{"Build/"}, []string{"Build/a.go"}, []string{"build/a.go"}},
		"malformed pattern":    {patterns: []string{"[a"}, included: []string{"a", "b.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			isExcluded := NewExcludeMatcher(c.patterns)
			for _, path := range c.excluded {
				assert.True(t, isExcluded(path), path)
			}
			for _, path := range c.included {
				assert.False(t, isExcluded(path), path)
			}
		})
	}
}

func TestNewCoverageExemptionMatcher(t *testing.T) {
	t.Run("zero value exempts nothing", func(t *testing.T) {
		assert.False(t, Env{}.NewCoverageExemptionMatcher()("a.go"))
	})
	t.Run("lists are independent", func(t *testing.T) {
		env := Env{Exclude: []string{"*.py"}, CoverageExclude: []string{"web/", "!a.py"}}
		isExempt := env.NewCoverageExemptionMatcher()
		for path, expected := range map[string]bool{"a.py": true, "web/a.ts": true, "a.go": false} {
			assert.Equal(t, expected, isExempt(path), path)
		}
	})
}
