package kube

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestWhatACRDLacks(t *testing.T) {
	parse := func(version, fields string) *apiextensionsv1.CustomResourceDefinition {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.UnmarshalStrict([]byte(`spec: {versions: [{name: `+version+`, schema: {openAPIV3Schema: {properties: {`+fields+`}}}}]}`), crd); err != nil {
			t.Fatal(err)
		}
		return crd
	}
	for name, test := range map[string]struct {
		have, want string
		missing    []string
	}{
		"other words":      {`a: {description: old}`, `a: {description: new}`, nil},
		"a newer one":      {`a: {}, b: {}`, `a: {}`, nil},
		"nested fields":    {`a: {}`, `a: {properties: {c: {}, b: {}}}`, []string{".a.b", ".a.c"}},
		"a field of items": {`a: {items: {type: object}}`, `a: {items: {properties: {b: {}}}}`, []string{".a[].b"}},
		"a field in a map": {`a: {additionalProperties: {type: object}}`, `a: {additionalProperties: {properties: {b: {}}}}`, []string{".a.*.b"}},
		"an enum value":    {`a: {enum: [Stay]}`, `a: {enum: [Stay, Go]}`, []string{`.a: "Go"`}},
		"no enum":          {`a: {}`, `a: {enum: [Stay]}`, nil},
	} {
		if got := missingFromCRD(parse("v1", test.have), parse("v1", test.want)); !slices.Equal(got, test.missing) {
			t.Errorf("%s: got %q, want %q", name, got, test.missing)
		}
	}
	if got := missingFromCRD(parse("v1", ""), parse("v2", "")); !slices.Equal(got, []string{"the version v2"}) {
		t.Errorf("another version: got %q", got)
	}
}

func TestWhichCRDsRunMayUpdate(t *testing.T) {
	wrote := func(manager, field string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:` + field + `":{}}`)}
	}
	type entries = []metav1.ManagedFieldsEntry
	run := wrote("noderoll", "spec")
	for name, test := range map[string]struct {
		metadata metav1.ObjectMeta
		want     bool
	}{
		"its own":            {metav1.ObjectMeta{ManagedFields: entries{run, wrote("kube-apiserver", "status")}}, true},
		"labelled by hand":   {metav1.ObjectMeta{ManagedFields: entries{run, wrote("kubectl-label", "metadata")}}, true},
		"applied by another": {metav1.ObjectMeta{ManagedFields: entries{run, wrote("argocd-controller", "spec")}}, false},
		"adopted by Helm":    {metav1.ObjectMeta{ManagedFields: entries{run}, Annotations: map[string]string{"meta.helm.sh/release-name": "noderoll"}}, false},
		"of unknown origin":  {metav1.ObjectMeta{}, false},
	} {
		if got := installedByRun(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: test.metadata}); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}
