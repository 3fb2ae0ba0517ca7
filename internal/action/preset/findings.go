package preset

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// RemovedAPIs is the one check that asks the API server, and not the host.
const RemovedAPIs = "removed-apis"

// Report records the findings in a script's output, in place of earlier ones from the host. If one fails the node, it returns the move that does so.
// before holds the user's actions that will run on the node before the change, and so may mend it.
func Report(ctx context.Context, task action.Task, output string, before api.Actions) (lifecycle.Move, error) {
	upgrade := task.Current().(*api.NodeUpgrade)
	findings := readFindings(output, upgrade.Spec.Procedure.Upgrade.IgnoreChecks, before)
	err := task.Amend(ctx, func(record lifecycle.Record) {
		status := &record.(*api.NodeUpgrade).Status
		status.Findings = slices.Concat(findings, slices.DeleteFunc(status.Findings, func(finding api.Finding) bool { return finding.Check != RemovedAPIs }))
	})
	failures := Describe(findings, false)
	if err != nil || failures == "" {
		return lifecycle.Move{}, err
	}
	if !upgrade.Spec.CheckOnly {
		failures = prose.Head(failures, 700) + fmt.Sprintf(" Its host is unchanged. Once that is mended, `noderoll retry %s` checks it again.", upgrade.Spec.NodeName)
	}
	return lifecycle.Fail(upgrade, lifecycle.ReasonCheckFailed, failures), nil
}

// Describe words either the warnings or the failures among the findings. It returns "" if there are none.
func Describe(findings []api.Finding, warnings bool) string {
	var sentences []string
	for _, finding := range findings {
		if finding.Warning == warnings {
			verb := map[bool]string{true: "warns", false: "failed"}[warnings]
			sentences = append(sentences, strings.TrimSpace(fmt.Sprintf("Check %s %s: %s %s", finding.Check, verb, finding.Message, finding.Fix)))
		}
	}
	return strings.Join(sentences, " ")
}

// readFindings takes the lines that findings.sh prints, failures first.
func readFindings(output string, ignored []api.Check, before api.Actions) (findings []api.Finding) {
	var failures, seen int
	for line := range strings.Lines(output) {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); {
		case len(fields) == 6 && (fields[0] == "FAIL" || fields[0] == "WARN"):
			finding := api.Finding{Check: fields[1], Warning: fields[0] == "WARN", File: fields[2], Message: prose.Sentence(fields[4]), Fix: prose.Sentence(fields[5])}
			if !finding.Warning {
				seen++
			}
			findings = append(findings, excuse(finding, fields[3], ignored, before))
		case len(fields) == 2 && fields[0] == "FAILURES":
			failures, _ = strconv.Atoi(fields[1])
		}
	}
	if failures > seen {
		findings = append(findings, api.Finding{
			Check: "rehearsal", Message: fmt.Sprintf("There is no room here for %s.", prose.Count(failures-seen, "more failure")),
			Fix: "Mend the others and check again, or read the rehearsal's output under /var/lib/noderoll/runs on the host.",
		})
	}
	slices.SortStableFunc(findings, func(a, b api.Finding) int { return rank[a.Warning] - rank[b.Warning] })
	return findings
}

var rank = map[bool]int{false: 0, true: 1}

// excuse turns a failure into a warning if the user has said so, or has an action that names the very setting.
// Such a manifest worked before there were checks. To name the file is not enough: it may hold another fault.
func excuse(finding api.Finding, setting string, ignored []api.Check, before api.Actions) api.Finding {
	if finding.Warning || slices.Contains(ignored, api.Check(finding.Check)) {
		finding.Warning = true
		return finding
	}
	for _, own := range before {
		if names(own, setting) {
			finding.Warning, finding.Fix = true, fmt.Sprintf("Action %s names it, and is taken to mend it. If it does not: %s", own.Name, finding.Fix)
			break
		}
	}
	return finding
}

// names reports whether an action holds a setting as a whole word.
func names(own api.Action, subject string) bool {
	encoded, _ := json.Marshal(own)
	text := strings.NewReplacer(`\n`, " ", `\t`, " ", `\u003e`, " ", `\u003c`, " ").Replace(string(encoded))
	return subject != "" && regexp.MustCompile(`[^\w.]`+regexp.QuoteMeta(strings.ToValidUTF8(subject, "?"))+`[^\w/.-]`).MatchString(text)
}
