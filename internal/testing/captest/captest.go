// Package captest runs a test in a child process under a cap on memory and time,
// so that an input that runs away fails its test and spares the machine.
package captest

import (
	"bytes"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
	"testing"
)

const childVariable = "NODEROLL_CAPPED_TEST"

// memory is the least that the chart gives a service, or 0 for no cap.
var memory uint64 = 512 << 20

// Run is the whole of a top-level test. Its time cap is a safety net, and no measure of speed.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(childVariable) == t.Name() {
		if memory > 0 {
			if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memory, Max: memory}); err != nil {
				t.Fatal(err)
			}
			debug.SetMemoryLimit(int64(memory / 2))
		}
		body()
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m", "-test.v")
	// The stack of each thread counts against the cap.
	child.Env = append(os.Environ(), childVariable+"="+t.Name(), "GOMAXPROCS=2")
	if output, err := child.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("under the cap: %v\n%.4000s", err, output)
	}
}
