package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// NewRollout takes every node to the cluster's version. Its one step, "upgrade",
// is answered by step, which is usually h.Upgrade(d).
func (h *Harness) NewRollout(maxUnavailable int32, step sim.Handler) *v1alpha1.NodeRollout {
	return &v1alpha1.NodeRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeRollout"},
		ObjectMeta: metav1.ObjectMeta{Name: "roll"},
		Spec: v1alpha1.NodeRolloutSpec{
			Strategy: v1alpha1.Strategy{MaxUnavailable: new(intstr.FromInt32(maxUnavailable))},
			Procedure: v1alpha1.Procedure{
				Target:  &v1alpha1.Target{KubernetesVersion: h.Version},
				Upgrade: v1alpha1.Upgrade{Steps: v1alpha1.Actions{h.HTTP("upgrade", step)}},
			},
		},
	}
}

// HTTP is an action that handler answers, at the path /NAME.
func (h *Harness) HTTP(name string, handler sim.Handler) v1alpha1.Action {
	return v1alpha1.Action{Name: name, HTTP: &v1alpha1.HTTPAction{URL: h.Actions.Handle("/"+name, handler)}}
}

// Job is an action whose pod behaves as options such as sim.Held say.
func (h *Harness) Job(name string, options ...sim.PodOption) v1alpha1.Action {
	h.t.Helper()
	template := sim.PodTemplate(name, options...)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	raw, err := json.Marshal(template)
	h.Must(err)
	return v1alpha1.Action{Name: name, Job: &v1alpha1.JobAction{PodTemplate: &runtime.RawExtension{Raw: raw}}}
}

// File writes the rollout for `noderoll run -f`, and returns the path.
func (h *Harness) File(rollout *v1alpha1.NodeRollout) string {
	h.t.Helper()
	manifest, err := yaml.Marshal(rollout)
	h.Must(err)
	return h.WriteFile(rollout.Name+".yaml", string(manifest))
}

// NodeUpgrades returns each node's newest NodeUpgrade, and none before the CRDs exist.
func (h *Harness) NodeUpgrades() map[string]*v1alpha1.NodeUpgrade {
	h.t.Helper()
	var list v1alpha1.NodeUpgradeList
	if err := h.Client.List(h.t.Context(), &list); !meta.IsNoMatchError(err) {
		h.Must(client.IgnoreNotFound(err))
	}
	byNode := map[string]*v1alpha1.NodeUpgrade{}
	for _, upgrade := range list.Items {
		if other := byNode[upgrade.Spec.NodeName]; other == nil || other.CreationTimestamp.Before(&upgrade.CreationTimestamp) ||
			other.Spec.RolloutUID == upgrade.Spec.RolloutUID && other.Spec.Pass < upgrade.Spec.Pass {
			byNode[upgrade.Spec.NodeName] = &upgrade
		}
	}
	return byNode
}

// WaitUpgrade waits until the node's NodeUpgrade matches, and returns it.
func (h *Harness) WaitUpgrade(node, what string, matches func(*v1alpha1.NodeUpgrade) bool) (upgrade *v1alpha1.NodeUpgrade) {
	h.t.Helper()
	h.Until(node+" "+what, func() bool {
		upgrade = h.NodeUpgrades()[node]
		return upgrade != nil && matches(upgrade)
	})
	return upgrade
}

// WaitPhase polls, so it suits only a phase that lasts until the test acts.
func (h *Harness) WaitPhase(node string, phase v1alpha1.Phase) *v1alpha1.NodeUpgrade {
	h.t.Helper()
	return h.WaitUpgrade(node, "is "+string(phase), func(u *v1alpha1.NodeUpgrade) bool { return u.Status.Phase == phase })
}

func (h *Harness) WaitRollout(name string, phase v1alpha1.Phase) *v1alpha1.NodeRollout {
	h.t.Helper()
	var rollout *v1alpha1.NodeRollout
	h.Eventually(fmt.Sprintf("rollout %s is %s", name, phase), func() error {
		rollout = &v1alpha1.NodeRollout{}
		if err := h.Client.Get(h.t.Context(), client.ObjectKey{Name: name}, rollout); err != nil {
			return err
		}
		if rollout.Status.Phase != phase {
			return fmt.Errorf("it is %s: %s", rollout.Status.Phase, rollout.Status.Message)
		}
		return nil
	})
	return rollout
}

// PolicyDir writes one Rego file, and returns its folder.
func (h *Harness) PolicyDir(rego string) string {
	h.t.Helper()
	dir := h.t.TempDir()
	h.Must(os.WriteFile(filepath.Join(dir, "rules.rego"), []byte(rego), 0o600))
	return dir
}

// Scale sets a Deployment's replicas, as the test's own change.
func (h *Harness) Scale(name string, replicas int32) {
	h.t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	h.Edit(deployment, func() { deployment.Spec.Replicas = &replicas })
}

// Gateway returns a gateway to the API server, and a copy of the kubeconfig that goes through it.
func (h *Harness) Gateway(kubeconfig string) (*sim.Gateway, string) {
	h.t.Helper()
	gateway, err := h.NewGateway()
	h.Must(err)
	h.t.Cleanup(gateway.Close)
	rerouted, err := gateway.Reroute(kubeconfig)
	h.Must(err)
	return gateway, rerouted
}
