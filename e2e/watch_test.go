package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

const (
	storeCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Store, plural: stores}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`
	watchStores = `package noderoll.config

watch contains {"apiVersion": "example.com/v1", "kind": "Store"}
`
	storeRules = `package noderoll.node

deny contains "There is no store." if data.cluster["example.com"].Store == []

deny contains sprintf("Store %s holds the %s.", [store.metadata.name, input.asker]) if {
	some store in data.cluster["example.com"].Store
	store.holds == input.asker
}
`
)

func TestPolicyWatchesTheCluster(t *testing.T) {
	h := NewHarness(t, sim.Node("n-0"))
	parse := func(text string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		h.Must(yaml.Unmarshal([]byte(text), object))
		return object
	}
	h.WriteFile("policy/config.rego", watchStores)
	dir := filepath.Dir(h.WriteFile("policy/node.rego", storeRules))
	rollout := h.NewRollout(1, h.Upgrade(0))
	h.Noderoll("plan", "-f", h.File(rollout), "--policy", dir).Expect(1, "There is no store.", "Store (example.com/v1), which is not installed")

	// The services take `watch` up from an edit.
	h.StartServices()
	policy := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: "rules", Labels: map[string]string{v1alpha1.LabelPolicy: "true"}},
		Data:       map[string]string{"node.rego": "package noderoll.node\n\ndeny contains \"Nothing is watched.\" if not data.cluster\n"},
	}
	h.Must(h.Client.Create(h.Context(), policy))
	h.Must(h.Client.Create(h.Context(), rollout))
	h.WaitBlocked("n-0", "Nothing is watched.")
	h.Edit(policy, func() { policy.Data = map[string]string{"config.rego": watchStores, "node.rego": storeRules} })
	h.WaitBlocked("n-0", "There is no store.")

	// The kind is installed, but the chart has not granted it. The advice is followed to the letter.
	const grant = `{apiGroup: "example.com", resources: [stores]}`
	h.Must(h.Client.Create(h.Context(), parse(storeCRD)))
	h.WaitBlocked("n-0", "may not read", "add "+grant+" to policyWatch")
	store := parse("{apiVersion: example.com/v1, kind: Store, metadata: {namespace: default, name: main}, holds: planner}")
	h.Eventually("the store is created", func() error { return h.Client.Create(h.Context(), store) })
	values := h.WriteFile("values.yaml", "policyWatch: ["+grant+"]")
	for _, object := range renderChart(t, "--show-only=templates/rbac.yaml", "--set=crds.install=false", "--values="+values) {
		if object.GetKind() == "ClusterRole" {
			h.Must(h.Client.Update(h.Context(), object))
		}
	}
	h.WaitBlocked("n-0", "Store main holds the planner.")

	h.Noderoll("why", "n-0").Expect(0, "Store main holds the planner.")
	fixture := h.Noderoll("policy", "input", "n-0").Expect(0, `"holds": "planner"`).Stdout
	h.Noderoll("policy", "eval", h.WriteFile("fixture.json", fixture), "--policy", dir).Expect(1, "node.rego:5", "Store main holds the planner.")

	hold := func(asker string) {
		store.Object["holds"] = asker
		h.Must(h.Client.Update(h.Context(), store))
	}
	hold("drainer")
	h.WaitBlocked("n-0", "Store main holds the drainer.")
	hold("no one")
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)
}

func TestRunWatchesABuiltInKind(t *testing.T) {
	h := NewHarness(t, sim.Node("n-0"))
	freeze := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "freeze"}}
	h.Must(h.Client.Create(h.Context(), freeze))
	h.WriteFile("policy/config.rego", watchStores+`watch contains {"apiVersion": "v1", "kind": "ConfigMap"}`)
	dir := filepath.Dir(h.WriteFile("policy/node.rego", `package noderoll.node

deny contains sprintf("There is a %s.", [object.kind]) if {
	some object in data.cluster.core.ConfigMap
	object.metadata.name == "freeze"
}`))
	run := h.StartRun(h.NewRollout(1, h.Upgrade(0)), "--policy", dir)
	h.WaitBlocked("n-0", "There is a ConfigMap.")
	h.Must(h.Client.Delete(h.Context(), freeze))
	run.Result().Expect(0, "not installed")
}

func TestChartGrantsPolicyNoSecretsAndNoWildcards(t *testing.T) {
	t.Parallel()
	for grant, want := range map[string]string{
		`{"apiGroup": "", "resources": ["pods", "secrets"]}`: "cannot grant Secrets",
		`{"apiGroup": "", "resources": ["*"]}`:               "is no resource",
		`{"apiGroup": "", "resources": ["nodes/proxy"]}`:     "is no resource",
		`{"apiGroup": "*", "resources": ["secrets"]}`:        "is no API group",
		`{"apiGroup": "core", "resources": ["pods"]}`:        "for the core group",
	} {
		if _, err := helm(t, "template", chartDir, someImage, "--set-json=policyWatch=["+grant+"]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want a failure that says %q, got %v", grant, want, err)
		}
	}
}
