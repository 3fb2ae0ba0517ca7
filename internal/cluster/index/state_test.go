package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index/indextest"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomObject draws from few names, so that objects often replace each other. version makes each budget a new generation.
func randomObject(random *rand.Rand, version int64) client.Object {
	namespace, app := pick(random, "x", "y"), pick(random, "web", "db")
	switch random.IntN(4) {
	case 0:
		return indextest.Node(pick(random, "a", "b", "c"), 4, pick(random, "zone", "rack"), pick(random, "1", "2"))
	case 1:
		return &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pick(random, "p", "q"), Generation: version},
			Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: pick(random, indextest.Selector(app), nil, &metav1.LabelSelector{},
				&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{app}}}})},
			Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 100},
		}
	}
	return indextest.Workload{Namespace: namespace, Name: pick(random, "k", "l", "m"), Nodes: []string{pick(random, "", "a", "b", "c")}, Edit: func(pod *corev1.Pod) {
		pod.Labels["app"], pod.Status.Phase = app, pick(random, corev1.PodRunning, corev1.PodRunning, corev1.PodSucceeded)
		pod.DeletionTimestamp, pod.OwnerReferences[0].Kind = pick(random, nil, nil, &metav1.Time{}), pick(random, "ReplicaSet", "StatefulSet")
	}}.Objects()[0]
}

// describe lists all that the state derives from its objects.
func describe(s *State) (lines []string) {
	add := func(parts ...any) { lines = append(lines, fmt.Sprintln(parts...)) }
	describePods := func(pods []*Pod) {
		for _, pod := range pods {
			add("pod", kube.Key(pod.Object), pod.Object.Status.Phase)
			for _, budget := range pod.Budgets {
				add("under", budget.Key, budget.Object.Generation)
			}
		}
	}
	for _, node := range s.Nodes() {
		add("node", node.Name, node.Ready, node.Requested.CPU, node.Requested.Pods)
		describePods(node.Pods)
	}
	add("unscheduled")
	describePods(s.Unscheduled())
	for _, namespace := range slices.Sorted(s.Namespaces()) {
		add("namespace", namespace, len(slices.Collect(s.PodsIn(namespace))), len(s.namespaces[namespace].byLabel))
		for _, name := range slices.Sorted(maps.Keys(s.namespaces[namespace].budgets)) {
			budget := s.Budget(namespace, name)
			add("budget", name, budget.Expected())
			describePods(slices.SortedFunc(maps.Keys(budget.Pods), func(a, b *Pod) int { return ComparePods(a.Object, b.Object) }))
		}
	}
	add("labels", s.labelled, len(s.nodes))
	return lines
}

func TestAnySeriesOfChangesGivesTheStateThatAFreshLoadWould(t *testing.T) {
	for seed := range uint64(30) {
		random, state, live := rand.New(rand.NewPCG(seed, 0)), New(), map[string]client.Object{}
		for step := range int64(120) {
			object, gone := randomObject(random, step), random.IntN(4) == 0
			setOrDelete(live, fmt.Sprintf("%T %s", object, kube.Key(object)), object, !gone)
			state.Put(object, gone)

			fresh := New()
			for _, key := range slices.Sorted(maps.Keys(live)) {
				fresh.Put(live[key], false)
			}
			if want, got := describe(fresh), describe(state); !slices.Equal(want, got) {
				t.Fatalf("seed %d, step %d (-fresh +updated):\n%s", seed, step, cmp.Diff(want, got))
			}
		}
	}
}

func upgradeAt(version string, phase api.Phase) *api.NodeUpgrade {
	upgrade := &api.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{UID: "upgrade", ResourceVersion: version}, Spec: api.NodeUpgradeSpec{NodeName: "a"}}
	upgrade.Status.Phase = phase
	return upgrade
}

func rolloutAt(uid types.UID, version string) *api.NodeRollout {
	return &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "roll", UID: uid, ResourceVersion: version}}
}

func TestARecordNeverGoesBackToAnOlderVersion(t *testing.T) {
	state := New()
	for _, step := range []struct {
		name   string
		record client.Object
		gone   bool
		want   []string
	}{
		{"a new upgrade", upgradeAt("9", api.PhasePending), false, []string{"9"}},
		{"a later version", upgradeAt("10", api.PhasePending), false, []string{"10"}},
		{"a cache that is behind", upgradeAt("9", api.PhasePending), false, []string{"10"}},
		{"its deletion", upgradeAt("11", api.PhasePending), true, nil},
		{"a slow read of it", upgradeAt("10", api.PhasePending), false, nil},
		{"a new rollout", rolloutAt("old", "20"), false, []string{"20"}},
		{"an earlier version", rolloutAt("old", "19"), false, []string{"20"}},
		{"another of the same name", rolloutAt("new", "22"), false, []string{"22"}},
		{"the first one's deletion, late", rolloutAt("old", "21"), true, []string{"22"}},
		{"the second one's deletion", rolloutAt("new", "23"), true, nil},
		{"a slow read of that", rolloutAt("new", "22"), false, nil},
	} {
		state.Put(step.record, step.gone)
		var got []string
		for _, upgrade := range state.Node("a").Upgrades {
			got = append(got, upgrade.ResourceVersion)
		}
		for _, rollout := range state.Rollouts() {
			got = append(got, rollout.ResourceVersion)
		}
		if diff := cmp.Diff(step.want, got); diff != "" {
			t.Errorf("versions after %s (-want +got):\n%s", step.name, diff)
		}
	}
}

func TestWhichChangesCallForADecision(t *testing.T) {
	node := func(edit func(*corev1.Node)) *corev1.Node {
		node := indextest.Node("a", 1)
		edit(node)
		return node
	}
	plain := indextest.Node("a", 1)
	for name, test := range map[string]struct {
		before, after client.Object
		want          bool
	}{
		"a heartbeat":          {plain, node(func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Unix(1, 0) }), false},
		"a node goes unready":  {plain, node(func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse }), true},
		"a cordon":             {plain, node(func(n *corev1.Node) { n.Spec.Unschedulable = true }), true},
		"an annotation":        {plain, node(func(n *corev1.Node) { n.Annotations = map[string]string{api.AnnotationSkip: "true"} }), true},
		"a new kubelet":        {plain, node(func(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = "v1.35.0" }), true},
		"a step in flight":     {upgradeAt("1", api.PhaseUpgrading), upgradeAt("2", api.PhaseRestoring), false},
		"a drain's progress":   {upgradeAt("1", api.PhaseDraining), upgradeAt("2", api.PhaseDraining), true},
		"a slot is given back": {upgradeAt("1", api.PhaseSettling), upgradeAt("2", api.PhaseCompleted), true},
	} {
		if got := New(test.before).Put(test.after, false); got != test.want {
			t.Errorf("%s: Put returned %t, want %t", name, got, test.want)
		}
	}
}

func TestWhatAnEvictionCostsItsBudget(t *testing.T) {
	unready := func(pod *corev1.Pod) { pod.Status.Conditions = nil }
	for name, test := range map[string]struct {
		edit    func(*corev1.Pod)
		healthy int32
		policy  policyv1.UnhealthyPodEvictionPolicyType
		charged bool
	}{
		"ready":                           {nil, 2, policyv1.AlwaysAllow, true},
		"pending":                         {func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodPending }, 0, policyv1.IfHealthyBudget, false},
		"unready under a met budget":      {unready, 1, policyv1.IfHealthyBudget, false},
		"unready under an unmet budget":   {unready, 0, policyv1.IfHealthyBudget, true},
		"unready where always free to go": {unready, 0, policyv1.AlwaysAllow, false},
	} {
		objects := indextest.Workload{Name: "web", Nodes: []string{"a", "b"}, MaxUnavailable: new(int32(1)), Edit: test.edit}.Objects()
		budget := objects[0].(*policyv1.PodDisruptionBudget)
		budget.Status.CurrentHealthy, budget.Spec.UnhealthyPodEvictionPolicy = test.healthy, &test.policy
		if got := New(objects...).Node("a").Pods[0].Charged() != nil; got != test.charged {
			t.Errorf("%s: charged is %t, want %t", name, got, test.charged)
		}
	}
}
