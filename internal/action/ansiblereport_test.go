package action

import (
	"strings"
	"testing"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func TestAnsiblesOwnErrorsAreQuoted(t *testing.T) {
	for output, want := range map[string]string{
		"[ERROR]: Task failed\n...ignoring\n\n[ERROR]: no such role\n\nPLAY RECAP\n": "[ERROR]: no such role",
		"ERROR! no such file\n":    "ERROR! no such file",
		"Traceback\nMemoryError\n": "MemoryError",
	} {
		if got, _ := explainAnsible(&process{output: output}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoLongPartOfAFailurePushesAnotherOut(t *testing.T) {
	long := strings.Repeat("x", 4000)
	failure := &ansibleFailure{Task: "Install " + long, Host: "worker-1.example.com", Msg: "non-zero " + long, Stderr: long + " disk full"}
	cause, output := explainAnsible(&process{report: ansibleReport{Failure: failure}})
	status := conclude(api.ActionStatus{}, &api.Action{}, result{outcome: failed, message: "exit status 2: " + cause, output: output}, time.Now())
	for _, text := range []string{status.Message, status.Output} {
		for _, part := range []string{"Install", "worker-1.example.com", "non-zero", "disk full"} {
			if !strings.Contains(text, part) {
				t.Errorf("%q is missing from %q", part, text)
			}
		}
	}
}
