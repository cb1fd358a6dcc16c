// Package ballast postpones garbage collection past the package initialisers and a short command, which would otherwise
// spend a fifth of their CPU time on it. It must import nothing, so that it is initialised before other packages; for
// that reason it cannot call debug.SetGCPercent.
package ballast

// heapBytes raises the collector's first heap goal. The pages are never written, so they use no physical memory.
const heapBytes = 32 << 20

var allocation []byte

// As a variable initialiser, the allocation could be placed outside the heap.
func init() { allocation = make([]byte, heapBytes) }

// Release restores the normal heap goal from the next collection on. It returns the number of bytes released.
func Release() (byteCount int) {
	byteCount, allocation = len(allocation), nil
	return byteCount
}
