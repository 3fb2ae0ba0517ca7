package action

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/noderoll/noderoll/internal/text/prose"
)

// ansibleReport is what scripts/callback.py writes.
type ansibleReport struct {
	Play    string          `json:"play"`
	Task    string          `json:"task"`
	Failure *ansibleFailure `json:"failure"`
}

// ansibleFailure is the task that ended a run.
type ansibleFailure struct {
	Task        string `json:"task"`
	Host        string `json:"host"`
	Unreachable bool   `json:"unreachable"`
	// Hidden is set in place of Msg and Stderr under no_log.
	Hidden bool   `json:"hidden"`
	Msg    string `json:"msg"`
	Stderr string `json:"stderr"`
}

// readAnsibleReport returns an empty report until the first play has begun.
func readAnsibleReport(scratch string) (report ansibleReport) {
	if text, err := os.ReadFile(filepath.Join(scratch, "report.json")); err == nil {
		_ = json.Unmarshal(text, &report)
	}
	return report
}

// position says where the run is, or returns "".
func (r ansibleReport) position() string {
	if r.Task == "" {
		return ""
	}
	return fmt.Sprintf("Ansible is at task %s of play %s", quoteName(r.Task), quoteName(r.Play))
}

func quoteName(name string) string { return `"` + prose.Head(prose.Line(name), 100) + `"` }

// An error of Ansible's own, such as a missing file, reaches no callback.
var ansibleError = regexp.MustCompile(`(?m)^(?:ERROR!|\[ERROR\]:|ansible-playbook: error:) .*(?:\n.+)*`)

// explainAnsible gives the failed task in place of the end of the output, which is only a tally and timings.
func explainAnsible(ended *process) (cause, output string) {
	failure := ended.report.Failure
	if failure == nil {
		found := ansibleError.FindAllString(ended.output, -1)
		if len(found) == 0 {
			return prose.LastLine(ended.output), ended.output
		}
		return prose.Line(found[len(found)-1]), ended.output
	}
	cause = fmt.Sprintf("task %s failed on %s", quoteName(failure.Task), failure.Host)
	if failure.Unreachable {
		cause = fmt.Sprintf("task %s could not reach %s", quoteName(failure.Task), failure.Host)
	}
	output = fmt.Sprintf("task: %s\nhost: %s\n", prose.Head(failure.Task, 200), failure.Host)
	if failure.Hidden {
		return cause + ". Its result is hidden by no_log", output + "Its result is hidden by no_log.\n"
	}
	// Each part has a share of the message, so that a long one does not push the other out.
	msg, stderr := cmp.Or(strings.TrimSpace(failure.Msg), "no message"), strings.TrimSpace(failure.Stderr)
	output += "msg: " + prose.Head(msg, maxOutput/3) + "\n"
	if stderr == "" {
		return cause + ": " + msg, output
	}
	cause += fmt.Sprintf(": %s; stderr: %s", prose.Head(prose.Line(msg), 120), prose.Tail(prose.Line(stderr), 180))
	return cause, output + "stderr: " + prose.Tail(stderr, maxOutput/2) + "\n"
}
