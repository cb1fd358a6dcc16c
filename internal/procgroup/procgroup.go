// Package procgroup runs a subprocess so that its descendants are killed with it.
package procgroup
