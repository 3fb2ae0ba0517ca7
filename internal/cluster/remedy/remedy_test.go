package remedy_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/index/indextest"
	"github.com/noderoll/noderoll/internal/cluster/remedy"
)

func TestRemedies(t *testing.T) {
	const relax, force = "set maxUnavailable: 1", "action DeleteIgnoringBudget"
	apart := indextest.Apart(corev1.LabelHostname)
	for name, test := range map[string]struct {
		indextest.Workload
		// budgets holds "max N" or "min N" for each.
		budgets []string
		action  api.DrainAction
		want    []string
	}{
		"an open budget":         {indextest.Workload{Nodes: []string{"a", "b"}}, []string{"max 10%"}, "", nil},
		"one replica":            {indextest.Workload{Nodes: []string{"a"}}, []string{"min 1"}, "", []string{"action Surge", "to 2 replicas", relax, force}},
		"none unavailable":       {indextest.Workload{Nodes: []string{"a", "b"}}, []string{"max 0"}, "", []string{relax, force}},
		"all available, surged":  {indextest.Workload{Nodes: []string{"a"}}, []string{"min 100%"}, api.DrainSurge, []string{relax, force}},
		"a percentage rounds up": {indextest.Workload{Nodes: []string{"a", "b", "c"}}, []string{"min 80%"}, "", []string{"to 5 replicas", relax, force}},
		"no room for a replica":  {indextest.Workload{Nodes: []string{"a", "b", "c"}, Edit: apart}, []string{"min 3"}, "", []string{relax, force}},
		"no room for a stand-in": {indextest.Workload{Nodes: []string{"a", "b", "c"}, Edit: apart}, nil, api.DrainSurge, []string{"action Evict"}},
		"two pinned pods":        {indextest.Workload{Nodes: []string{"a", "a"}, Local: true}, []string{"max 1"}, "", []string{"set maxUnavailable: 2", force}},
		"two pinned further on":  {indextest.Workload{Nodes: []string{"a", "b", "b"}, Local: true}, []string{"max 0"}, "", []string{"set maxUnavailable: 2", force}},
		"two budgets, one shut":  {indextest.Workload{Nodes: []string{"a", "b"}}, []string{"max 0", "max 1"}, "", []string{"delete budget shop/max 0", force}},
		"a wait that never ends": {indextest.Workload{Nodes: []string{"a"}}, nil, api.DrainWait, []string{"action Surge", "action Evict"}},
	} {
		test.Namespace, test.Name = "shop", "web"
		state := index.New(indextest.Node("a", 9), indextest.Node("b", 9), indextest.Node("c", 9))
		for _, object := range test.Objects() {
			state.Put(object, false)
		}
		for _, text := range test.budgets {
			budget, limit := &policyv1.PodDisruptionBudget{}, new(intstr.Parse(text[len("max "):]))
			budget.Namespace, budget.Name, budget.Spec.Selector, budget.Status.ExpectedPods = "shop", text, indextest.Selector("web"), int32(len(test.Nodes))
			if strings.HasPrefix(text, "max") {
				budget.Spec.MaxUnavailable = limit
			} else {
				budget.Spec.MinAvailable = limit
			}
			state.Put(budget, false)
		}
		pod := state.Node("a").Pods[0].Object
		got := remedy.Case{State: state, Pod: pod, Workload: remedy.Workload{Scalable: remedy.Assume(pod).Scalable}, Action: test.action}.Remedies()
		if !slices.EqualFunc(got, test.want, func(got remedy.Remedy, want string) bool { return strings.Contains(got.Message, want) }) {
			t.Errorf("%s: got %q, want %q", name, remedy.Advice(got), test.want)
		}
	}
}
