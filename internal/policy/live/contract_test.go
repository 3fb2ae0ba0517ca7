package live

import (
	"os"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/internal/policy"
)

// Nodes in flight may depend on what an earlier release stored. e2e/contract/README.md has the rule.
func TestFrozenLastGoodPolicy(t *testing.T) {
	text, err := os.ReadFile("../../../e2e/contract/testdata/v1/stored/last-good-policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var stored corev1.ConfigMap
	if err := yaml.UnmarshalStrict(text, &stored); err != nil {
		t.Fatal(err)
	}
	sources, err := readLastGood(t.Context(), fake.NewClientBuilder().WithObjects(&stored).Build(), stored.Namespace)
	if err != nil || len(sources) != 4 {
		t.Fatalf("got %v and %v, want a file for each of the four packages", sources, err)
	}
	for field, value := range reflect.ValueOf(sources[0]).Fields() {
		if value.IsZero() {
			t.Errorf("%s is lost, or no sample covers it", field.Name)
		}
	}
	if _, err := policy.Compile(sources); err != nil {
		t.Error(err)
	}
}
