package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/embedded"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/services/drainer"
	"github.com/noderoll/noderoll/services/hookrunner"
	"github.com/noderoll/noderoll/services/planner"
	"github.com/noderoll/noderoll/services/upgrader"
)

// execute is the part of a run that changes the cluster.
func (r *run) execute(stop, quit context.Context, log *slog.Logger) error {
	rollout, err := r.prepare(stop)
	if err != nil {
		return explainStop(stop, err)
	}
	if r.holders.Live == "" {
		local := action.NewLocal(r.file.Rollout, r.file.Dir)
		// Deferred first, so that local actions are killed only after the services have stopped.
		// Otherwise a service would record the kill as the action's result.
		defer local.Close()
		r.services, err = embedded.Start(service.Options{Config: r.cluster.config, Settings: r.settings, Log: log, Found: r.holders},
			planner.New(planner.Config{Policy: r.rules, Only: r.file.Rollout.Name, Stop: stop.Done()}),
			hookrunner.New(local), drainer.New(r.rules), upgrader.New(local))
		if err != nil {
			return err
		}
		defer func() {
			gracePeriod := 10 * time.Second
			if quit.Err() != nil {
				gracePeriod = time.Second
			}
			r.screen.close()
			r.services.Stop(gracePeriod)
		}()
	}
	watching, cancel := context.WithCancel(quit)
	defer cancel()
	go r.watchLeases(watching)

	if rollout == nil {
		if rollout, err = r.create(stop); err != nil {
			return explainStop(stop, err)
		}
	}
	return r.follow(stop, watching, rollout)
}

// explainStop replaces an error that Ctrl-C or the timeout caused with one that says so.
func explainStop(stop context.Context, err error) error {
	if stop.Err() != nil {
		return fmt.Errorf("%w; the same command resumes", context.Cause(stop))
	}
	return err
}

// prepare does what must come before the services start, so that they never act on an old spec.
// It returns the rollout to resume, or nil when one is to be created.
func (r *run) prepare(ctx context.Context) (*api.NodeRollout, error) {
	if r.holders.Live == "" {
		if err := kube.InstallCRDs(ctx, r.cluster.Client, func(text string) { r.screen.printLine("Warning: " + text) }); err != nil {
			return nil, err
		}
		if err := kube.EnsureNamespace(ctx, r.cluster.Client, r.settings.JobsNamespace, "privileged"); err != nil {
			return nil, err
		}
		if err := kube.EnsureNamespace(ctx, r.cluster.Client, r.settings.Namespace, "restricted"); err != nil {
			return nil, err
		}
		if r.file.Rollout.Spec.Drain.DaemonSets == api.DaemonSetsEvictAll {
			if err := fence.Install(ctx, r.cluster, r.settings.Namespace); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case r.existing == nil:
		return nil, nil
	case r.replaces():
		return nil, r.deleteExisting(ctx)
	}
	return r.update(ctx)
}

func (r *run) update(ctx context.Context) (*api.NodeRollout, error) {
	var rollout *api.NodeRollout
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored := &api.NodeRollout{}
		if err := r.cluster.Get(ctx, client.ObjectKeyFromObject(r.existing), stored); err != nil {
			return err
		}
		rollout = stored.DeepCopy()
		rollout.Spec = *r.file.Rollout.Spec.DeepCopy()
		// The target is immutable and was checked to be equal, but may be stored without its leading v.
		rollout.Spec.Target = stored.Spec.Target
		rollout.Labels = labels.Merge(stored.Labels, r.file.Rollout.Labels)
		rollout.Annotations = labels.Merge(stored.Annotations, r.file.Rollout.Annotations)
		if equality.Semantic.DeepEqual(stored, rollout) {
			return nil
		}
		return r.cluster.Update(ctx, rollout, client.FieldValidation("Strict"))
	})
	if err != nil {
		return nil, fmt.Errorf("update rollout %s: %w", r.existing.Name, err)
	}
	return rollout, nil
}

// deleteExisting deletes the nodes' records too, rather than wait for the garbage collector to learn of the CRDs.
func (r *run) deleteExisting(ctx context.Context) (err error) {
	// Read again, because a node may have taken a slot while the confirmation prompt was open.
	if r.existingUpgrades, err = r.cluster.upgradesOf(ctx, r.existing); err != nil {
		return err
	}
	if err := r.refuseHeldSlots(); err != nil {
		return err
	}
	if err := r.cluster.Delete(ctx, r.existing, client.Preconditions{UID: &r.existing.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete rollout %s: %w", r.existing.Name, err)
	}
	return r.cluster.DeleteAllOf(ctx, &api.NodeUpgrade{}, client.MatchingLabels{api.LabelRollout: r.existing.Name})
}

// create waits until the records of a deleted rollout of the same name are gone, then creates the new one.
// Their finalizers need a planner, so the services must be running.
func (r *run) create(ctx context.Context) (*api.NodeRollout, error) {
	rollout := r.file.Rollout.DeepCopy()
	for tries := 0; ; tries++ {
		left, err := r.leftovers(ctx)
		if err != nil {
			return nil, err
		}
		if len(left) == 0 {
			break
		}
		if tries == 15 {
			r.screen.printLine(fmt.Sprintf("Waiting for what an earlier rollout %s has left: %s. See `noderoll status`.", rollout.Name, prose.List(left)))
		}
		if err := wake.Sleep(ctx, nil, 200*time.Millisecond); err != nil {
			return nil, err
		}
	}
	// Strict, so that CRDs from an older release refuse a field rather than drop it.
	if err := r.cluster.Create(ctx, rollout, client.FieldValidation("Strict")); err != nil {
		return nil, fmt.Errorf("create rollout %s: %w", rollout.Name, err)
	}
	return rollout, nil
}

func (r *run) leftovers(ctx context.Context) ([]string, error) {
	upgrades, err := r.cluster.upgrades(ctx, client.MatchingLabels{api.LabelRollout: r.file.Rollout.Name})
	if err != nil {
		return nil, err
	}
	var left []string
	for _, upgrade := range upgrades {
		left = append(left, fmt.Sprintf("%s (%s)", upgrade.Spec.NodeName, upgrade.Status.Phase))
	}
	rollout := &api.NodeRollout{}
	err = r.cluster.Get(ctx, client.ObjectKeyFromObject(r.file.Rollout), rollout)
	switch {
	case err == nil && rollout.DeletionTimestamp == nil:
		return nil, fmt.Errorf("someone else has just created rollout %s; the same command resumes it", rollout.Name)
	case err == nil:
		left = append(left, "the NodeRollout itself")
	}
	return left, client.IgnoreNotFound(err)
}
