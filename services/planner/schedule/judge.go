package schedule

import (
	"context"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
)

// A change freeze denies every node, and asking about thousands would make one decision slow.
// So the best nodes are asked about every time, and the rest take turns.
const (
	evaluationsForTheBest = 200
	evaluationsAtMost     = 500
	// denialLife is also how soon a rule that reads the clock is asked again.
	denialLife = 3 * time.Second
	// denialsPerLife is about how many nodes get their turn in that time. With more, each denial
	// lasts longer, or asking about them again would leave no turn for the nodes behind them.
	denialsPerLife = 30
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

// standingDenial returns the last answer about a node, unless that was about a reservation that has changed since.
func (c *cycle) standingDenial(key denialKey) (denial, bool) {
	last, denied := c.Denials[key]
	if slices.ContainsFunc(last.blockers, func(blocker api.Blocker) bool {
		return blocker.Reason == ReasonReserved && blocker.BudgetRevision != holdersOf(c.reserved[blocker.Budget])
	}) {
		return denial{}, false
	}
	return last, denied
}

// lastDenial carries an earlier answer over to this decision.
func (c *cycle) lastDenial(rollout *active, candidate *Candidate) []api.Blocker {
	key := denialKey{rollout.Rollout.UID, candidate.Node.Name}
	last, denied := c.standingDenial(key)
	if denied {
		c.decision.Denials[key] = last
	}
	return last.blockers
}

// judge returns what policy has against a node. It reports false if the node has to wait for a later decision.
func (c *cycle) judge(ctx context.Context, rollout *active, candidate *Candidate) (blockers []api.Blocker, judged bool) {
	key := denialKey{rollout.Rollout.UID, candidate.Node.Name}
	last, denied := c.standingDenial(key)
	switch {
	case c.thorough(candidate):
	case c.evaluations >= evaluationsForTheBest && denied && c.Now.Sub(last.at) < denialLife*time.Duration(1+len(c.Denials)/denialsPerLife):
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
		Node: input.NodeOf(node.Object), Fleet: index.Without(c.fleetFacts(rollout), node.Name),
	}
	for _, pod := range node.Pods {
		query.Pods = append(query.Pods, c.Fleet.PodFacts(pod))
	}
	c.evaluations++
	blockers := policy.Blockers(c.rules.Node(ctx, query), api.Blocker{Reason: lifecycle.ReasonPolicyDenied})
	if len(blockers) > 0 && !c.thorough(candidate) {
		return blockers
	}

	c.evaluations += len(node.Pods)
	prospect := ProspectOf(ctx, c.Fleet, c.rules, rollout.Rollout, node, c.Now)
	blockers, candidate.Leaving, candidate.reserves = append(blockers, prospect.Blockers...), prospect.Leaving, map[string]int32{}
	for _, charge := range c.chargesOf(candidate) {
		if charge.pinned > 0 {
			candidate.reserves[charge.budget.Key] = charge.pinned
		}
		blockers = append(blockers, c.askAboutBudget(ctx, &query, charge)...)
	}
	return blockers
}

func (c *cycle) askAboutBudget(ctx context.Context, node *input.NodeQuery, charge charge) (blockers []api.Blocker) {
	budget := charge.budget
	facts := c.Fleet.BudgetFacts(budget, c.Now)
	facts.ClosedBy, facts.TrialBy, facts.Reservations = c.closed[budget], c.trialBy, c.reserved[budget.Key]
	c.evaluations++
	for _, finding := range c.rules.Budget(ctx, input.BudgetQuery{
		Asker: input.AskerPlanner, Now: node.Now, Rollout: node.Rollout, Node: node.Node, Budget: facts, Pods: charge.pods,
		PinnedPods: charge.pinned, Overruled: charge.overruled, NodesInFlight: c.nodesInFlight,
	}) {
		blocker := api.Blocker{Reason: lifecycle.ReasonBudget, Budget: budget.Key, Pod: budget.Object.Namespace + "/" + charge.pods[0].Name}
		switch finding.Rule {
		case "reserved":
			blocker.Reason, blocker.BudgetRevision = ReasonReserved, holdersOf(facts.Reservations)
		case "closed":
			blocker.Reason = lifecycle.ReasonBlocked
		}
		blockers = append(blockers, policy.Blockers([]policy.Finding{finding}, blocker)...)
	}
	return blockers
}

// holdersOf marks a set of reservations, so that a denial is not told again once a holder is back.
func holdersOf(reservations []input.Reservation) string {
	var sum uint32
	for _, reservation := range reservations {
		sum += crc32.ChecksumIEEE([]byte(reservation.Node))
	}
	return strconv.FormatUint(uint64(sum), 16)
}

func (c *cycle) fleetFacts(rollout *active) input.Fleet {
	if rollout.fleetFacts == nil {
		facts := c.Fleet.FleetFacts(rollout.Rollout.UID)
		for node, holder := range c.busy {
			if node.SlotHolder() == nil {
				facts = index.Without(facts, node.Name)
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
