// Package e2e holds the end-to-end tests. Each runs noderoll's own binaries
// against a simulated cluster of its own, under the guarantee checkers.
package e2e
