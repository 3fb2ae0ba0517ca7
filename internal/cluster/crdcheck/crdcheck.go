// Package crdcheck validates an object against its CRD as the API server would, with no cluster.
package crdcheck

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Validator holds what the API server builds from one version of a CRD.
type Validator struct {
	Structure *structural.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

func New(crd *apiextensionsv1.CustomResourceDefinition, version string) (*Validator, error) {
	schema, err := apihelpers.GetSchemaForVersion(crd, version)
	if err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema.OpenAPIV3Schema, &properties, nil); err != nil {
		return nil, err
	}
	v := &Validator{}
	if v.Structure, err = structural.NewStructural(&properties); err != nil {
		return nil, err
	}
	if v.openAPI, _, err = validation.NewSchemaValidator(&properties); err != nil {
		return nil, err
	}
	v.rules = cel.NewValidator(v.Structure, true, celconfig.PerCallLimit)
	return v, nil
}

// Validate runs the CEL rules even after other errors, unlike the server, so that one reading finds everything.
func (v *Validator) Validate(object map[string]any) field.ErrorList {
	found := validation.ValidateCustomResource(nil, object, v.openAPI)
	found = append(found, listtype.ValidateListSetsAndMaps(nil, v.Structure, object)...)
	broken, _ := v.rules.Validate(context.Background(), nil, v.Structure, object, nil, celconfig.RuntimeCELCostBudget)
	return append(found, broken...)
}
