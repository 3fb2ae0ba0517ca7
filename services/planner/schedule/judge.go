package schedule

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/fleet"
	"github.com/noderoll/noderoll/internal/kube"
	"github.com/noderoll/noderoll/internal/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/policy/input"
)

// A change freeze denies every node, and asking about thousands would make one decision slow.
// So the best nodes are asked about every time, and the rest take turns.
const (
	evaluationsForTheBest = 200
	evaluationsAtMost     = 500
	// denialLife is also how soon a rule that reads the clock is asked again.
	denialLife = 3 * time.Second
)

// Denials holds what policy last had against each waiting node.
type Denials map[denialKey]denial

type denialKey struct {
	rollout types.UID
	node    string
}

type denial struct {
	blockers []api.Blocker
	at       time.Time
}

// lastDenial carries an earlier answer over to this decision.
func (c *cycle) lastDenial(rollout *active, candidate *Candidate) []api.Blocker {
	key := denialKey{rollout.Rollout.UID, candidate.Node.Name}
	last, denied := c.Denials[key]
	if denied {
		c.decision.Denials[key] = last
	}
	return last.blockers
}

// judge returns what policy has against a node. It reports false if the node has to wait for a later decision.
func (c *cycle) judge(ctx context.Context, rollout *active, candidate *Candidate) (blockers []api.Blocker, judged bool) {
	key := denialKey{rollout.Rollout.UID, candidate.Node.Name}
	last, denied := c.Denials[key]
	switch {
	case c.thorough(candidate):
	case c.evaluations >= evaluationsForTheBest && denied && c.Now.Sub(last.at) < denialLife:
		c.recheckIn(denialLife)
		return c.lastDenial(rollout, candidate), true
	case c.evaluations >= evaluationsAtMost:
		c.recheckIn(100 * time.Millisecond)
		return c.lastDenial(rollout, candidate), denied
	}
	if blockers = c.ask(ctx, rollout, candidate); len(blockers) > 0 {
		c.decision.Denials[key] = denial{blockers: blockers, at: c.Now}
		c.recheckIn(denialLife)
	}
	return blockers, true
}

// ask puts the three questions: about the node, about each pod, and about each budget that the drain would spend.
func (c *cycle) ask(ctx context.Context, rollout *active, candidate *Candidate) []api.Blocker {
	node := candidate.Node
	query := input.NodeQuery{
		Asker: input.AskerPlanner, Now: input.Time(c.Now), Rollout: input.RolloutOf(rollout.Rollout),
		Node: input.NodeOf(node.Object), Fleet: fleet.Without(c.fleetFacts(rollout), node.Name),
	}
	for _, pod := range node.Pods {
		query.Pods = append(query.Pods, c.Fleet.PodFacts(pod))
	}
	c.evaluations++
	blockers := policy.Blockers(c.rules.Node(ctx, query), api.Blocker{Reason: lifecycle.ReasonPolicyDenied})
	if len(blockers) > 0 && !c.thorough(candidate) {
		return blockers
	}

	var budgets []*fleet.Budget
	charges := map[*fleet.Budget][]input.Pod{}
	drain := c.Fleet.DrainOf(query.Rollout, &rollout.Rollout.Spec.Procedure, node.Object, query.Node.KubeletVersion, nil, c.Now)
	for i, pod := range node.Pods {
		c.evaluations++
		podQuery, rule := drain.Query(pod)
		verdict := c.rules.Pod(ctx, podQuery)
		getsPast := rule.Action == api.DrainSurge || rule.Action == api.DrainDeleteIgnoringBudget
		blockers = append(blockers, policy.Blockers(verdict.Block, api.Blocker{Reason: lifecycle.ReasonPodBlocks, Pod: kube.Key(pod.Object)})...)
		if budget := pod.Charged(); budget != nil && !getsPast && len(verdict.Block)+len(verdict.Keep)+len(verdict.Wait) == 0 {
			if !slices.Contains(budgets, budget) {
				budgets = append(budgets, budget)
			}
			charges[budget] = append(charges[budget], query.Pods[i])
		}
	}
	for _, budget := range budgets {
		facts := c.Fleet.BudgetFacts(budget, c.Now)
		facts.ClosedBy, facts.TrialBy = c.closed[budget], c.trialBy
		c.evaluations++
		findings := c.rules.Budget(ctx, input.BudgetQuery{
			Asker: input.AskerPlanner, Now: query.Now, Rollout: query.Rollout, Node: query.Node, Budget: facts, Pods: charges[budget],
		})
		blockers = append(blockers, policy.Blockers(findings, api.Blocker{
			Reason: lifecycle.ReasonBudget, Budget: budget.Key, Pod: budget.Object.Namespace + "/" + charges[budget][0].Name,
		})...)
	}
	return blockers
}

func (c *cycle) fleetFacts(rollout *active) input.Fleet {
	if rollout.fleetFacts == nil {
		facts := c.Fleet.FleetFacts(rollout.Rollout.UID)
		for node, holder := range c.busy {
			if node.SlotHolder() == nil {
				facts = fleet.Without(facts, node.Name)
				facts.InFlight = append(facts.InFlight, node.Peer(holder.name))
			}
		}
		for _, candidate := range rollout.Waiting {
			if candidate.Upgrade == nil {
				facts.Total++
			}
		}
		rollout.fleetFacts = &facts
	}
	return *rollout.fleetFacts
}
