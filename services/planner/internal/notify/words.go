package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/notice"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

const (
	// maxParagraphs of maxParagraph bytes stay below Teams' 28 KB for a message, and each below Slack's 3,000 characters.
	maxParagraphs, maxParagraph = 8, 1400
	maxNames                    = 20
)

// verbs holds what an event says of its node or its rollout. The others say the event's own name.
var verbs = map[schemas.Event]string{
	schemas.RolloutStarted: "has started", schemas.RolloutCompleted: "has completed", schemas.RolloutFailed: "has failed",
	schemas.RolloutAborted: "was aborted", schemas.RolloutHalted: "has halted", procedure.RolloutStalled: "needs a person",
	schemas.NodeFailed: "failed", schemas.NodeCompleted: "completed", procedure.NodeBlocked: "cannot go on", procedure.NodeAwaiting: "cannot go on without an answer",
}

// paragraphs words notices for people: what, why, and the next command. Nodes with the same event and reason share a paragraph.
func paragraphs(rollout string, notices []notice.Notice, upgrades []*api.NodeUpgrade) (texts []string) {
	var groups [][]notice.Notice
	for _, next := range notices {
		i := slices.IndexFunc(groups, func(group []notice.Notice) bool {
			return group[0].Event == next.Event && group[0].Reason == next.Reason
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], next)
	}
	for i, group := range groups {
		// The last is kept, because it says how the rollout stands.
		if i >= maxParagraphs-2 && i < len(groups)-1 && len(groups) > maxParagraphs {
			if i == maxParagraphs-2 {
				texts = append(texts, fmt.Sprintf("There is more. Next: noderoll status %s", rollout))
			}
			continue
		}
		texts = append(texts, paragraph(rollout, group, upgrades))
	}
	return texts
}

func paragraph(rollout string, group []notice.Notice, upgrades []*api.NodeUpgrade) string {
	latest := group[len(group)-1]
	verb, why := cmp.Or(verbs[latest.Event], "reported "+string(latest.Event)), prose.Head(prose.Line(latest.Message), 600)
	upgrade, isNode := latest.Record.(*api.NodeUpgrade)
	if !isNode {
		what := fmt.Sprintf("Rollout %s %s.", rollout, verb)
		if latest.Event != schemas.RolloutStarted {
			what += " " + standing(upgrades)
		}
		return lines(what, why, "Next: noderoll status "+rollout)
	}
	var nodes []string
	for _, one := range group {
		nodes = append(nodes, one.Record.(*api.NodeUpgrade).Spec.NodeName)
	}
	node, nodes := upgrade.Spec.NodeName, slices.Compact(nodes)
	what := fmt.Sprintf("In rollout %s, %s %s", rollout, names(nodes), verb)
	if latest.Reason != "" {
		what += " (" + latest.Reason + ")"
	}
	if len(nodes) > 1 && why != "" {
		why = node + ": " + why
	}
	next := map[schemas.Event]string{schemas.NodeFailed: "logs", procedure.NodeAwaiting: "approve"}[latest.Event]
	return lines(what+".", why, fmt.Sprintf("Next: noderoll %s %s --rollout %s", cmp.Or(next, "why"), node, rollout))
}

// lines shortens what comes before the command, and never the command.
func lines(what, why, next string) string {
	return prose.Head(strings.TrimSpace(what+"\n"+why), maxParagraph-len(next)-1) + "\n" + next
}

func names(nodes []string) string {
	if len(nodes) <= 4 {
		return prose.List(nodes)
	}
	if len(nodes) <= maxNames {
		return fmt.Sprintf("%d nodes (%s)", len(nodes), strings.Join(nodes, ", "))
	}
	return fmt.Sprintf("%d nodes (%s and more)", len(nodes), strings.Join(nodes[:maxNames], ", "))
}

// standing says which nodes are upgraded, which serve as before, and which do neither.
func standing(upgrades []*api.NodeUpgrade) string {
	var done, untouched, moving int
	var unchanged, outOfService, released []string
	for _, upgrade := range lifecycle.LatestPasses(upgrades) {
		switch node, failed := upgrade.Spec.NodeName, upgrade.Status.Phase == api.PhaseFailed; {
		case lifecycle.InFlight(upgrade):
			moving++
		case failed && lifecycle.HoldsSlot(upgrade):
			outOfService = append(outOfService, node)
		case failed && upgrade.Status.HostChanged:
			released = append(released, node)
		case failed:
			unchanged = append(unchanged, node)
		case upgrade.Status.Phase == api.PhaseCompleted && !lifecycle.StoppedOnTheWay(upgrade):
			done++
		default:
			untouched++
		}
	}
	var sentences []string
	for _, part := range []struct {
		lead  string
		nodes []string
	}{{"Failed in mid-upgrade", outOfService}, {"Failed, and released", released}, {"Failed, and serving as before", unchanged}} {
		if len(part.nodes) > 0 {
			sentences = append(sentences, part.lead+": "+names(part.nodes)+".")
		}
	}
	return strings.Join(append([]string{fmt.Sprintf("Upgraded: %d. In flight: %d. Waiting or skipped: %d.", done, moving, untouched)}, sentences...), " ")
}
