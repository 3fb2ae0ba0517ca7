package schedule

import (
	"slices"

	"github.com/noderoll/noderoll/internal/fleet"
	"github.com/noderoll/noderoll/internal/kube"
	"github.com/noderoll/noderoll/internal/lifecycle"
	"github.com/noderoll/noderoll/internal/placement"
	"github.com/noderoll/noderoll/internal/policy/input"
)

// charge is what a node's drain would spend of one budget.
type charge struct {
	budget *fleet.Budget
	pods   []input.Pod
	// pinned counts the pods whose replacement cannot run until the node is back.
	pinned    int32
	overruled bool
}

// chargesOf sends each leaving pod to another node, in the model, and counts against each budget those that have none.
func (c *cycle) chargesOf(candidate *Candidate) []charge {
	var charges []charge
	for _, departure := range candidate.Leaving {
		pinned := c.placements().Move(departure.Object, c.takesPods) != ""
		budget := departure.Charged()
		if budget == nil {
			// A pod that is not ready goes for free, but may be ready by the cordon. Either way it stays down.
			if !pinned || len(departure.Budgets) == 0 {
				continue
			}
			budget = departure.Budgets[0]
		}
		i := slices.IndexFunc(charges, func(other charge) bool { return other.budget == budget })
		if i < 0 {
			i, charges = len(charges), append(charges, charge{budget: budget, overruled: true})
		}
		charges[i].pods = append(charges[i].pods, departure.Facts)
		charges[i].overruled = charges[i].overruled && (departure.Overrules || departure.Charged() == nil)
		if pinned {
			charges[i].pinned++
		}
	}
	return charges
}

func (c *cycle) takesPods(node *fleet.Node) bool { return node.Available() && c.busy[node] == nil }

// placements returns the model, in which the drains under way have taken their room first.
func (c *cycle) placements() *placement.Model {
	if c.model != nil {
		return c.model
	}
	c.model = placement.New(c.Fleet)
	for _, node := range c.Fleet.Nodes() {
		if c.busy[node] == nil || !stillToDrain(node) {
			continue
		}
		for _, pod := range node.Pods {
			if object := pod.Object; object.DeletionTimestamp == nil && !kube.PodFinished(object) && !kube.StaticPod(object) {
				c.model.Move(object, c.takesPods)
			}
		}
	}
	return c.model
}

// noteSlot counts what a node with a slot holds, and what its drain has yet to ask for.
func (c *cycle) noteSlot(node *fleet.Node, reserves map[string]int32) {
	for key, pods := range reserves {
		c.reserved[key] = append(c.reserved[key], input.Reservation{Node: node.Name, Pods: pods})
	}
	if holder := node.SlotHolder(); holder == nil || lifecycle.InFlight(holder) {
		c.nodesInFlight++
	}
	if !stillToDrain(node) {
		return
	}
	claims := c.Memo.claimsOf(c.Fleet, node)
	if needsTrial(claims) {
		c.trialBy = node.Name
	}
	for _, claim := range claims {
		c.evictionsDue[claim.budget] += claim.pods
	}
}
