//go:build live

package live

import "testing"

func TestMain(m *testing.M) {
	defer Shutdown()
	m.Run()
}
