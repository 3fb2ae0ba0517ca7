package manifest

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/crdcheck"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// schema holds the validators that the API server would build from the CRD.
type schema struct {
	*crdcheck.Validator
	// shape is Structure with the metadata spelt out, which a CRD leaves to the server.
	shape *structural.Structural
}

// schemas builds each kind's validators on first use.
var schemas = map[string]func() (*schema, error){
	rolloutKind:  sync.OnceValues(func() (*schema, error) { return loadSchema(rolloutKind) }),
	templateKind: sync.OnceValues(func() (*schema, error) { return loadSchema(templateKind) }),
}

func loadSchema(kind string) (*schema, error) {
	crds, err := kube.CRDs()
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		if crd.Spec.Names.Kind == kind {
			return newSchema(crd)
		}
	}
	return nil, errors.New("there is none for " + kind)
}

func newSchema(crd *apiextensionsv1.CustomResourceDefinition) (*schema, error) {
	validator, err := crdcheck.New(crd, api.GroupVersion.Version)
	if err != nil {
		return nil, err
	}
	return &schema{Validator: validator, shape: withMetadata(*validator.Structure)}, nil
}

func withMetadata(root structural.Structural) *structural.Structural {
	object := structural.Generic{Type: "object"}
	text := structural.Structural{Generic: structural.Generic{Type: "string"}}
	textMap := structural.Structural{Generic: object, AdditionalProperties: &structural.StructuralOrBool{Structural: &text}}
	root.Properties = maps.Clone(root.Properties)
	root.Properties["metadata"] = structural.Structural{
		Generic:    object,
		Properties: map[string]structural.Structural{"name": text, "labels": textMap, "annotations": textMap},
	}
	return &root
}

func (s *schema) validate(object map[string]any) field.ErrorList {
	// A CEL rule that fails because a field is missing adds nothing to the error about that field.
	return slices.DeleteFunc(s.Validate(object), causedByMissingField)
}

func causedByMissingField(err *field.Error) bool { return strings.HasPrefix(err.Detail, "no such key") }
