package template

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/steer"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/services/planner/internal/retention"
)

const defaultHistoryLimit = 5

// reconciler keeps templates' status current, runs their schedules and prunes their old rollouts.
type reconciler struct {
	term    *service.Term
	changed wake.Signal
}

// Register adds the loop that reconciles templates to a term.
func Register(ctx context.Context, term *service.Term) error {
	r := &reconciler{term: term, changed: wake.NewSignal()}
	term.AddLoop(r.loop)
	return errors.Join(
		kube.Watch(ctx, term.Cache, &api.NodeRolloutTemplate{}, func(*api.NodeRolloutTemplate, bool) { r.changed.Raise() }),
		kube.Watch(ctx, term.Cache, &api.NodeRollout{}, func(rollout *api.NodeRollout, _ bool) {
			if lifecycle.Ended(rollout) {
				r.changed.Raise()
			}
		}))
}

func (r *reconciler) loop(ctx context.Context) {
	for wait := time.Duration(0); r.changed.Wait(ctx, nil, wait) == nil; {
		wait = time.Minute
		var templates api.NodeRolloutTemplateList
		failures := []error{r.term.Cache.List(ctx, &templates)}
		for i := range templates.Items {
			template := templates.Items[i].DeepCopy()
			failures = append(failures, r.reconcile(ctx, template, time.Now()), r.prune(ctx, template))
			if next := template.Status.NextScheduleTime; next != nil {
				wait = min(wait, time.Until(next.Time))
			}
		}
		if err := errors.Join(failures...); err != nil && ctx.Err() == nil {
			r.term.Log.Warn("could not see to a template; trying again", "error", err)
			wait = 2 * time.Second
		}
	}
}

func (r *reconciler) reconcile(ctx context.Context, template *api.NodeRolloutTemplate, now time.Time) error {
	before, status := template.Status.DeepCopy(), &template.Status
	ready := metav1.Condition{Type: api.ConditionReady, Status: metav1.ConditionTrue, Reason: "Valid", ObservedGeneration: template.Generation}
	stalled := metav1.Condition{Type: api.ConditionStalled, Status: metav1.ConditionFalse, Reason: "Valid", ObservedGeneration: template.Generation}
	problem := Flaw(template, r.term.Settings.JobNamespaces())
	if problem != "" {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, lifecycle.ReasonRefused, problem
		stalled.Status, stalled.Reason, stalled.Message = metav1.ConditionTrue, lifecycle.ReasonRefused, problem
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	meta.SetStatusCondition(&status.Conditions, stalled)

	var startErr error
	status.NextScheduleTime = nil
	if table, _ := parseSchedule(template.Spec.Schedule); table != nil && problem == "" {
		// An edit must not set off a run for a time that the new schedule has in the past.
		if status.LastScheduleTime == nil || status.ObservedGeneration != template.Generation {
			status.LastScheduleTime = new(metav1.NewTime(now.Truncate(time.Second)))
		}
		if at, late := table.due(status.LastScheduleTime.Time, now); late {
			status.LastScheduleTime = new(metav1.NewTime(now.Truncate(time.Second)))
			status.LastScheduleResult = fmt.Sprintf("The run of %s was missed by more than %s, and left out.", at.Format(time.RFC3339), prose.Duration(lateLimit))
		} else if !at.IsZero() {
			status.LastScheduleResult, startErr = r.start(ctx, template, at)
			if startErr == nil {
				status.LastScheduleTime = new(metav1.NewTime(at))
			} else {
				status.LastScheduleResult = fmt.Sprintf("The run of %s has not started, and is tried until it is %s late: %s",
					at.Format(time.RFC3339), prose.Duration(lateLimit), prose.Sentence(prose.Head(prose.Line(startErr.Error()), 800)))
			}
		}
		status.NextScheduleTime = new(metav1.NewTime(table.after(status.LastScheduleTime.Time)))
	}
	status.ObservedGeneration = template.Generation
	if equality.Semantic.DeepEqual(before, status) {
		return startErr
	}
	return errors.Join(startErr, client.IgnoreNotFound(r.term.API.Status().Update(ctx, template)))
}

// start is safe to repeat: the rollout's name comes from the scheduled time.
func (r *reconciler) start(ctx context.Context, template *api.NodeRolloutTemplate, at time.Time) (result string, err error) {
	rollout := Instantiate(template, at.UTC().Format("20060102-150405"), steer.Wish{By: "schedule"})
	unfinished, err := Unfinished(ctx, r.term.API, template.Name)
	if err != nil {
		return "", err
	}
	if len(unfinished) > 0 && !slices.Contains(unfinished, rollout.Name) {
		return fmt.Sprintf("The run of %s was left out, because rollout %s had not ended.", at.Format(time.RFC3339), unfinished[0]), nil
	}
	return "Started rollout " + rollout.Name + ".", client.IgnoreAlreadyExists(r.term.API.Create(ctx, rollout))
}

// Unfinished returns the names of a template's rollouts that have not ended.
func Unfinished(ctx context.Context, reader client.Reader, template string) ([]string, error) {
	var rollouts api.NodeRolloutList
	err := reader.List(ctx, &rollouts, client.MatchingLabels{api.LabelTemplate: template})
	var names []string
	for _, rollout := range kube.Pointers(rollouts.Items) {
		if !lifecycle.Ended(rollout) {
			names = append(names, rollout.Name)
		}
	}
	return names, err
}

// prune deletes the oldest ended rollouts, but none that is still needed.
func (r *reconciler) prune(ctx context.Context, template *api.NodeRolloutTemplate) error {
	var rollouts api.NodeRolloutList
	if err := r.term.Cache.List(ctx, &rollouts, client.MatchingLabels{api.LabelTemplate: template.Name}); err != nil {
		return err
	}
	ended := slices.DeleteFunc(kube.Pointers(rollouts.Items), func(rollout *api.NodeRollout) bool { return !lifecycle.Ended(rollout) })
	slices.SortFunc(ended, func(a, b *api.NodeRollout) int { return lifecycle.Last(b).Time.Compare(lifecycle.Last(a).Time.Time) })
	for _, rollout := range ended[min(len(ended), int(ptr.Deref(template.Spec.HistoryLimit, defaultHistoryLimit))):] {
		var upgrades api.NodeUpgradeList
		if err := r.term.Cache.List(ctx, &upgrades, client.MatchingLabels{api.LabelRollout: rollout.Name}); err != nil {
			return err
		}
		if retention.Needed(rollout, kube.Pointers(upgrades.Items), time.Now()) {
			continue
		}
		if err := r.term.API.Delete(ctx, rollout.DeepCopy(), client.Preconditions{UID: &rollout.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
