//go:build race

package captest

// The race detector's own memory would count against the cap.
func init() { memory = 0 }
