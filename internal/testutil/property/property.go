// Package property runs property tests with a fixed seed, so that a commit always passes or always fails.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// RAPID_SEED or -rapid.seed selects another seed.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // The value is a valid integer.
	}
}

// Check is rapid.Check with the seed set.
func Check(t *testing.T, assertProperty func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, assertProperty)
}
