package index

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

type kind struct {
	object client.Object
	list   client.ObjectList
}

// kinds lists budgets before pods, which loads faster: a budget that comes later has to look at every pod of its namespace.
func kinds() []kind {
	return []kind{
		{&api.NodeRollout{}, &api.NodeRolloutList{}},
		{&api.NodeUpgrade{}, &api.NodeUpgradeList{}},
		{&corev1.Node{}, &corev1.NodeList{}},
		{&corev1.Namespace{}, &corev1.NamespaceList{}},
		{&corev1.Service{}, &corev1.ServiceList{}},
		{&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfigurationList{}},
		{&admissionv1.MutatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfigurationList{}},
		{&corev1.PersistentVolume{}, &corev1.PersistentVolumeList{}},
		{&corev1.PersistentVolumeClaim{}, &corev1.PersistentVolumeClaimList{}},
		{&policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{}},
		{&corev1.Pod{}, &corev1.PodList{}},
	}
}

// Follow keeps the state current, and calls changed after each change to it.
func (s *State) Follow(ctx context.Context, informers cache.Informers, changed func(object client.Object, gone, matters bool)) error {
	for _, kind := range kinds() {
		// Started together, the informers fill while the earlier kinds are indexed.
		if _, err := informers.GetInformer(ctx, kind.object, cache.BlockUntilSynced(false)); err != nil {
			return err
		}
	}
	for _, kind := range kinds() {
		if err := kube.Watch(ctx, informers, kind.object, func(object client.Object, gone bool) { changed(object, gone, s.Put(object, gone)) }); err != nil {
			return err
		}
	}
	return nil
}

// Load reads the cluster once. It works without noderoll's CRDs.
func Load(ctx context.Context, reader client.Reader) (*State, error) {
	s := New()
	for _, kind := range kinds() {
		if err := s.load(ctx, reader, kind.list); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("read the cluster: %w", err)
		}
	}
	return s, nil
}

func (s *State) load(ctx context.Context, reader client.Reader, empty client.ObjectList) error {
	for next := ""; ; {
		page := empty.DeepCopyObject().(client.ObjectList)
		if err := reader.List(ctx, page, client.Limit(2000), client.Continue(next)); err != nil {
			return err
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			_, err := kube.Trim(item)
			s.Put(item.(client.Object), false)
			return err
		})
		next = page.GetContinue()
		if err != nil || next == "" {
			return err
		}
	}
}
