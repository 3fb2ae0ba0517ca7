package drainer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
)

var evictionsTried = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "noderoll_evictions_total", Help: "Eviction requests, by answer: accepted, budget or refused. Pods deleted past a budget count as deleted.",
}, []string{"answer"})

const (
	// A closed budget is still asked now and then, because some operators move a pod only when they see an eviction.
	askBudgetEvery = 5 * time.Second
	askOthersEvery = time.Second
	parallelQueues = 16
)

// eviction is the last answer to a pod's eviction.
type eviction struct {
	at time.Time
	// refusal is nil once the pod is on its way out.
	refusal error
	// budgetVersion is the budget as it was known when the pod was tried.
	budgetVersion string
}

func (e eviction) accepted() bool { return !e.at.IsZero() && e.refusal == nil }

func (e eviction) byBudget() bool {
	return apierrors.HasStatusCause(e.refusal, policyv1.DisruptionBudgetCause)
}

// due reports whether it is worth asking again.
func (e eviction) due(budget *budget) bool {
	if !e.byBudget() {
		return time.Since(e.at) >= askOthersEvery
	}
	opened := budget == nil || budget.facts.DisruptionsAllowed > 0
	return time.Since(e.at) >= askBudgetEvery || opened && budget.version() != e.budgetVersion
}

func (b *budget) version() string {
	if b == nil {
		return ""
	}
	return b.resourceVersion
}

func (d *drain) evictWorkloads(ctx context.Context, node *survey) ([]api.Blocker, error) {
	return d.evictInWaves(ctx, node, func(pod *pod) bool { return !pod.agent() })
}

// evictInWaves works on the lowest order that still has a pod on the node.
func (d *drain) evictInWaves(ctx context.Context, node *survey, chosen func(*pod) bool) ([]api.Blocker, error) {
	leaving := slices.DeleteFunc(slices.Clone(node.pods), func(pod *pod) bool { return pod.stays() || !chosen(pod) })
	if len(leaving) == 0 {
		return nil, nil
	}
	lowest := slices.MinFunc(leaving, func(a, b *pod) int { return cmp.Compare(a.verdict.Order, b.verdict.Order) }).verdict.Order
	wave := slices.DeleteFunc(leaving, func(pod *pod) bool { return pod.verdict.Order != lowest })

	// A pod that cannot run elsewhere holds its budget for good, so it leaves after those that can.
	slices.SortStableFunc(wave, func(a, b *pod) int { return cmp.Compare(len(a.tie), len(b.tie)) })

	if err := d.awaitStandIns(ctx, wave); err != nil {
		return nil, err
	}

	// Pods of one budget queue up; the queues run side by side.
	queues := queuesOf(wave)
	var running errgroup.Group
	running.SetLimit(parallelQueues)
	for _, queue := range queues {
		for i := range queue {
			queue[i].last = d.evictions[queue[i].UID]
		}
		running.Go(func() error { return d.evictQueue(ctx, node, queue) })
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}

	var stuck, going []api.Blocker
	d.queued = slices.Concat(queues...)
	for _, queued := range d.queued {
		err := d.deleteIfDue(ctx, &queued)
		d.evictions[queued.UID] = queued.last
		switch {
		case err != nil:
			return nil, err
		case d.leaving(queued.pod):
			going = append(going, terminating(queued.Pod))
		case len(queued.held) > 0:
			stuck = append(stuck, queued.held...)
		default:
			stuck = append(stuck, refused(queued.pod, queued.last))
		}
	}
	return append(stuck, going...), nil
}

func (d *drain) leaving(pod *pod) bool {
	return pod.DeletionTimestamp != nil || d.evictions[pod.UID].accepted()
}

type queuedPod struct {
	*pod
	last eviction
}

func queuesOf(wave []*pod) [][]queuedPod {
	var queues [][]queuedPod
	position := map[*budget]int{}
	for _, pod := range wave {
		i, known := position[pod.budget]
		if !known || pod.budget == nil {
			i, queues = len(queues), append(queues, nil)
			position[pod.budget] = i
		}
		queues[i] = append(queues[i], queuedPod{pod: pod})
	}
	return queues
}

// evictQueue tries each pod in turn. Once the budget refuses one, it would refuse the rest.
func (d *drain) evictQueue(ctx context.Context, node *survey, queue []queuedPod) error {
	var closed *eviction
	var spent int32
	for i := range queue {
		queued := &queue[i]
		if queued.DeletionTimestamp != nil || queued.last.accepted() {
			// Policy must not see room that this pod has taken since the budget was read.
			if queued.budget != nil && queued.last.budgetVersion == queued.budget.version() {
				spent++
			}
			continue
		}
		if queued.held = append(queued.held, d.budgetDenials(ctx, node, queued.pod, spent)...); len(queued.held) > 0 || !queued.last.due(queued.budget) {
			continue
		}
		if closed != nil {
			queued.last = *closed
			continue
		}
		// A pod is always asked for once, so that a webhook hears of it and there is a refusal to tell of.
		if queued.last.byBudget() && queued.budget != nil && d.yields(queued.budget, spent) {
			continue
		}
		queued.last = eviction{refusal: d.evict(ctx, queued.Pod), at: time.Now(), budgetVersion: queued.budget.version()}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case queued.last.accepted():
			spent++
			evictionsTried.WithLabelValues("accepted").Inc()
		case queued.last.byBudget():
			closed = &queued.last
			evictionsTried.WithLabelValues("budget").Inc()
		default:
			evictionsTried.WithLabelValues("refused").Inc()
		}
	}
	return nil
}

// budgetDenials asks policy before a budget is spent.
func (d *drain) budgetDenials(ctx context.Context, node *survey, pod *pod, spent int32) []api.Blocker {
	if pod.budget == nil {
		return nil
	}
	facts := pod.budget.facts
	facts.DisruptionsAllowed, facts.CurrentHealthy = max(0, facts.DisruptionsAllowed-spent), max(0, facts.CurrentHealthy-spent)
	findings := node.rules.Budget(ctx, input.BudgetQuery{
		Asker: input.AskerDrainer, Now: input.Time(time.Now()), Rollout: node.rollout, Node: input.NodeOf(node.Node),
		Budget: facts, Pods: []input.Pod{pod.query.Pod},
	})
	blockers := policy.Blockers(findings, api.Blocker{Reason: lifecycle.ReasonPolicyDenied, Budget: pod.budget.key, BudgetRevision: pod.budget.revision})
	for i := range blockers {
		blockers[i].Pod = kube.Key(pod)
	}
	return blockers
}

// evict asks once. It returns nil when this very pod is gone or going, whatever became of its name.
func (d *drain) evict(ctx context.Context, pod *corev1.Pod) error {
	// Webhooks run and the budget is spent before the UID is checked, so a namesake must not even be asked for.
	var live corev1.Pod
	if err := d.term.API.Get(ctx, client.ObjectKeyFromObject(pod), &live); err != nil || live.UID != pod.UID || live.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	request := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: d.deleteOptions(pod),
	}
	// Left alone, the client repeats a reply with Retry-After ten times, and blocks for up to 100 s.
	// A 404 or 409 may be about the budget, so it is a refusal too; the next read settles it.
	return d.term.API.Clientset.PolicyV1().RESTClient().Post().
		AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(request).MaxRetries(0).Do(ctx).Error()
}

func (d *drain) deleteOptions(pod *corev1.Pod) *metav1.DeleteOptions {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if grace := d.spec().GracePeriod.Or(0); grace > 0 {
		options.GracePeriodSeconds = new(max(1, int64(grace.Seconds())))
	}
	return options
}
