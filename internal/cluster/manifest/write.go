package manifest

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// Write returns a rollout as a manifest, and makes sure that Parse would take it.
func Write(name string, spec *api.NodeRolloutSpec, jobNamespaces []string) ([]byte, error) {
	text, err := yaml.Marshal(&api.NodeRollout{
		TypeMeta: metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: rolloutKind}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec,
	})
	if err != nil {
		return nil, fmt.Errorf("write rollout %s: %w", name, err)
	}
	_, err = Parse("<result>", text, jobNamespaces)
	return text, err
}
