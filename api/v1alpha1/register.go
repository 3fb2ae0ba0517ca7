package v1alpha1

import (
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every resource in this package.
var GroupVersion = schema.GroupVersion{Group: "noderoll.io", Version: "v1alpha1"}

// CRDs holds the CustomResourceDefinitions, as crds/*.yaml.
//
//go:embed crds/*.yaml
var CRDs embed.FS

// AddToScheme registers the resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&NodeRollout{}, &NodeRolloutList{},
		&NodeUpgrade{}, &NodeUpgradeList{},
		&NodeRolloutTemplate{}, &NodeRolloutTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
