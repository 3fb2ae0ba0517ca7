package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

// Retreat asks a node to back out, so that the drains that wait for it can go on.
type Retreat struct {
	Upgrade *api.NodeUpgrade
	Message string
}

// stall is a drain's wait for one budget, which opens when any of these nodes is back.
type stall []*index.Node

// breakWaitCycle returns the youngest of some drains that wait on each other, or nil.
func (c *cycle) breakWaitCycle() *Retreat {
	stalls := c.stalls()
	// A drain is not stuck if each of its budgets waits for a node that is not.
	for freed := true; freed; {
		before := len(stalls)
		maps.DeleteFunc(stalls, func(_ *index.Node, waits []stall) bool {
			return !slices.ContainsFunc(waits, func(wait stall) bool {
				return !slices.ContainsFunc(wait, func(other *index.Node) bool { return stalls[other] == nil })
			})
		})
		freed = len(stalls) < before
	}
	youngestFirst := slices.SortedFunc(maps.Keys(stalls), func(a, b *index.Node) int {
		return cmp.Or(slotTime(b.SlotHolder()).Compare(slotTime(a.SlotHolder())), strings.Compare(b.Name, a.Name))
	})
	for _, node := range youngestFirst {
		if others := cycleThrough(node, stalls); len(others) > 0 && lifecycle.CanBackOut(node.SlotHolder()) {
			return &Retreat{Upgrade: node.SlotHolder(), Message: fmt.Sprintf(
				"Its drain and that of %s each held a budget that another needed. It starts again when they are done.", prose.List(others))}
		}
	}
	return nil
}

// stalls returns, for each draining node, its waits for budgets that only a node's return can open.
func (c *cycle) stalls() map[*index.Node][]stall {
	stalls, awaited := map[*index.Node][]stall{}, map[*index.Budget]stall{}
	model := placement.New(c.Fleet)
	for node := range c.busy {
		holder := node.SlotHolder()
		if holder == nil || holder.Status.Phase != api.PhaseDraining || lifecycle.BackoutAsked(holder) != nil {
			continue
		}
		for _, blocker := range holder.Status.Blockers {
			budget := c.unchangedBudget(blocker)
			if budget == nil || budget.Object.Status.DisruptionsAllowed > 0 || !c.stillStands(node, blocker) {
				continue
			}
			if _, known := awaited[budget]; !known {
				awaited[budget] = c.nodesAwaitedBy(budget, model)
			}
			if len(awaited[budget]) > 0 {
				stalls[node] = append(stalls[node], awaited[budget])
			}
		}
	}
	return stalls
}

// nodesAwaitedBy returns the nodes in flight on which a budget's missing pods could run, or none if one needs no such node.
func (c *cycle) nodesAwaitedBy(budget *index.Budget, model *placement.Model) (awaited stall) {
	for pod := range budget.Pods {
		if kube.PodReady(pod.Object) || kube.PodFinished(pod.Object) {
			continue
		}
		if pod.Object.Spec.NodeName != "" {
			return nil
		}
		filter := model.Filter(pod.Object)
		for _, node := range c.Fleet.Nodes() {
			if (c.busy[node] != nil || node.Available()) && filter.Admits(node) {
				if node.Available() {
					return nil
				}
				awaited = append(awaited, node)
			}
		}
	}
	return awaited
}

// cycleThrough returns the other nodes that a node waits for, if one of them waits for it in turn.
func cycleThrough(start *index.Node, stalls map[*index.Node][]stall) (names []string) {
	closed := false
	for queue := []*index.Node{start}; len(queue) > 0; queue = queue[1:] {
		for _, awaited := range slices.Concat(stalls[queue[0]]...) {
			closed = closed || awaited == start && queue[0] != start
			if awaited != start && stalls[awaited] != nil && !slices.Contains(names, awaited.Name) {
				names, queue = append(names, awaited.Name), append(queue, awaited)
			}
		}
	}
	if !closed {
		return nil
	}
	slices.Sort(names)
	return names
}

// retreatBlockers holds a node that broke a wait cycle until the nodes that were in flight with it are done.
func (c *cycle) retreatBlockers(candidate *Candidate) []api.Blocker {
	if candidate.Upgrade == nil {
		return nil
	}
	last := lifecycle.Last(candidate.Upgrade)
	if last.Reason != lifecycle.ReasonWaitCycle {
		return nil
	}
	for node := range c.busy {
		if holder := node.SlotHolder(); holder != nil && lifecycle.InFlight(holder) && !slotTime(holder).After(last.Time.Time) {
			return blocked(lifecycle.ReasonWaitCycle, "%s", last.Message)
		}
	}
	return nil
}

func slotTime(upgrade *api.NodeUpgrade) time.Time {
	for _, entry := range slices.Backward(upgrade.Status.History) {
		if entry.Event == string(schemas.NodeReady) {
			return entry.Time.Time
		}
	}
	return time.Time{}
}
