package action

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/noderoll/noderoll/internal/text/prose"
)

var (
	playHosts     = regexp.MustCompile(`(?m)^ {4}hosts \(\d+\):\n((?: {6}.*\n)*)`)
	taskHeading   = regexp.MustCompile(`(?m)^(?:TASK|RUNNING HANDLER) \[.*\]`)
	taskFailure   = regexp.MustCompile(`(?m)^(?:fatal|failed): \[.*(?:\n +.*)*`)
	ansibleError  = regexp.MustCompile(`(?m)^(?:ERROR!|\[ERROR\]:|ansible-playbook: error:) .*(?:\n.+)*`)
	sourceSkipped = regexp.MustCompile(`Unable to parse .* as an inventory source`)
)

// checkHosts reads the result of --list-hosts. It must name the host and no other or, for "", any host.
func checkHosts(listing result, host string) error {
	var reached []string
	for _, play := range playHosts.FindAllStringSubmatch(listing.output, -1) {
		reached = append(reached, strings.Fields(play[1])...)
	}
	slices.Sort(reached)
	reached = slices.Compact(reached)
	text := prose.Line(listing.output)
	switch {
	case len(reached) == 0 && sourceSkipped.MatchString(text):
		return fmt.Errorf("the inventory cannot be read: %s", sourceSkipped.FindString(text))
	case host != "" && strings.Contains(text, "Could not match supplied host pattern, ignoring: "+host+" ") && len(reached) == 0:
		return fmt.Errorf("the inventory has no host %s. Add it, or give the node's name there in inventoryNames", host)
	case listing.outcome != succeeded:
		return errors.New(listing.message)
	case host == "" && len(reached) == 0:
		return errors.New("no play matches any host. Check the inventory, and the hosts of the plays")
	case len(reached) == 0:
		return fmt.Errorf("no play matches %s. Check its groups in the inventory, or leave the node out with when.nodeSelector", host)
	case host != "" && !slices.Equal(reached, []string{host}):
		return fmt.Errorf("the inventory has a group named %s, so Ansible would run on %s. Rename the group, or set inventoryNames", host, prose.List(reached))
	}
	return nil
}

// ansibleCause returns the last task that failed, or Ansible's own error. Its last line is only a tally.
func ansibleCause(output string) string {
	task, rest := "", output
	if failures := taskFailure.FindAllStringIndex(output, -1); len(failures) > 0 {
		last := failures[len(failures)-1]
		task, rest = output[last[0]:last[1]], output[last[1]:]
		if headings := taskHeading.FindAllString(output[:last[0]], -1); len(headings) > 0 {
			task = headings[len(headings)-1] + " " + task
		}
	}
	// A failure that an error follows was one that the play ignored.
	return prose.Line(cmp.Or(ansibleError.FindString(rest), task, prose.LastLine(output)))
}
