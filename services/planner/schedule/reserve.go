package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// charge is what a node's drain would spend of one budget.
type charge struct {
	budget *index.Budget
	pods   []input.Pod
	// pinned counts the pods whose replacement cannot run until the node is back.
	pinned    int32
	overruled bool
}

// chargesOf sends each leaving pod to another node, in the model, and counts against each budget those that have none.
func (c *cycle) chargesOf(candidate *Candidate) []charge {
	for _, claim := range candidate.claims {
		c.placeSiblings(claim.budget)
	}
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

func (c *cycle) takesPods(node *index.Node) bool { return node.Available() && c.busy[node] == nil }

// placements returns the model, in which the drains under way have taken their room first.
func (c *cycle) placements() *placement.Model {
	if c.model != nil {
		return c.model
	}
	c.model = placement.New(c.Fleet)
	for _, node := range c.Fleet.Nodes() {
		if c.busy[node] == nil {
			continue
		}
		for _, pod := range node.Pods {
			if c.onItsWay(pod) {
				c.model.SetAside(pod.Object, c.takesPods)
			}
		}
	}
	return c.model
}

// placeSiblings has the budget's pods that are already on their way choose first, since they may want the very same places.
// Their room then counts twice, which errs towards reserving.
func (c *cycle) placeSiblings(budget *index.Budget) {
	var ahead []*corev1.Pod
	for pod := range budget.Pods {
		if c.onItsWay(pod) && !c.placements().Moved(pod.Object) {
			ahead = append(ahead, pod.Object)
		}
	}
	slices.SortFunc(ahead, index.ComparePods)
	for _, pod := range ahead {
		c.model.Move(pod, c.takesPods)
	}
}

// onItsWay reports whether a pod waits for a node, or a drain is about to make it.
func (c *cycle) onItsWay(pod *index.Pod) bool {
	if object := pod.Object; object.Spec.NodeName != "" {
		if node := c.Fleet.Node(object.Spec.NodeName); c.busy[node] == nil || !stillToDrain(node) {
			return false
		}
	}
	return pod.Object.DeletionTimestamp == nil && !kube.PodFinished(pod.Object) && !kube.StaticPod(pod.Object)
}

// noteSlot counts what a node with a slot holds, and what its drain has yet to ask for.
func (c *cycle) noteSlot(node *index.Node, reserves map[string]int32) {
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
