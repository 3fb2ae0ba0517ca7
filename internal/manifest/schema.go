package manifest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/kube"
)

// schema holds the validators that the API server would build from the CRD.
type schema struct {
	structure *structural.Structural
	// shape is structure with the metadata spelt out, which a CRD leaves to the server.
	shape   *structural.Structural
	openAPI validation.SchemaValidator
	rules   *cel.Validator
}

var loadSchema = sync.OnceValues(func() (*schema, error) {
	crds, err := kube.CRDs()
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		if crd.Spec.Names.Kind == rolloutKind {
			return newSchema(crd)
		}
	}
	return nil, errors.New("there is none for " + rolloutKind)
})

func newSchema(crd *apiextensionsv1.CustomResourceDefinition) (*schema, error) {
	version, err := apihelpers.GetSchemaForVersion(crd, api.GroupVersion.Version)
	if err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.OpenAPIV3Schema, &properties, nil); err != nil {
		return nil, err
	}
	s := &schema{}
	if s.structure, err = structural.NewStructural(&properties); err != nil {
		return nil, err
	}
	if s.openAPI, _, err = validation.NewSchemaValidator(&properties); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structure, true, celconfig.PerCallLimit)
	s.shape = withMetadata(*s.structure)
	return s, nil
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

// validate runs the CEL rules even after other errors, unlike the server, so that one reading finds everything.
func (s *schema) validate(object map[string]any) field.ErrorList {
	found := validation.ValidateCustomResource(nil, object, s.openAPI)
	found = append(found, listtype.ValidateListSetsAndMaps(nil, s.structure, object)...)
	broken, _ := s.rules.Validate(context.Background(), nil, s.structure, object, nil, celconfig.RuntimeCELCostBudget)
	// A rule that trips over a missing field adds nothing to the report of that field.
	return append(found, slices.DeleteFunc(broken, trippedOverGap)...)
}

func trippedOverGap(err *field.Error) bool { return strings.HasPrefix(err.Detail, "no such key") }
