package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

const applyCRDs = "`kubectl apply --server-side --force-conflicts -f api/v1alpha1/crds` in this release's source"

// updateOutdatedCRD replaces the cluster's definition if it lacks a field of ours, which the API server
// would silently drop from every record. Releases only add fields, so the fields tell which one is newer.
func updateOutdatedCRD(ctx context.Context, c Client, ours *apiextensionsv1.CustomResourceDefinition, warn func(string)) error {
	updated := false
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored := &apiextensionsv1.CustomResourceDefinition{}
		if err := c.Get(ctx, client.ObjectKeyFromObject(ours), stored); err != nil {
			return err
		}
		missing := missingFromCRD(stored, ours)
		if len(missing) == 0 {
			return nil
		}
		outdated := fmt.Sprintf("the CRD %s lacks %s, so the cluster cannot store all that this release records", ours.Name, missing[0])
		if extra := missingFromCRD(ours, stored); len(extra) > 0 {
			warn(fmt.Sprintf("%s. It is left alone, because an update would drop %s. Use the release that it came from.", outdated, extra[0]))
			return nil
		}
		if !installedByRun(stored) {
			warn(fmt.Sprintf("%s. It is left alone, because Helm or another tool manages it. Upgrade it there, or run %s.", outdated, applyCRDs))
			return nil
		}
		stored.Spec = ours.Spec
		err := c.Update(ctx, stored)
		if apierrors.IsForbidden(err) {
			warn(fmt.Sprintf("%s. You may not update it, so have an administrator run %s.", outdated, applyCRDs))
			return nil
		}
		updated = err == nil
		return err
	})
	if err == nil && updated {
		err = awaitSchema(ctx, c, ours)
	}
	if err != nil {
		return fmt.Errorf("update the CRD %s: %w", ours.Name, err)
	}
	return nil
}

// installedByRun reports whether noderoll, and nothing else, wrote the definition's spec.
func installedByRun(crd *apiextensionsv1.CustomResourceDefinition) bool {
	// Helm adopts an object by this annotation, and need not write a spec that already matches.
	if crd.Annotations["meta.helm.sh/release-name"] != "" {
		return false
	}
	written := false
	for _, entry := range crd.ManagedFields {
		if entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			continue
		}
		if entry.Manager != userAgent {
			return false
		}
		written = true
	}
	return written
}

// missingFromCRD names, in order, the versions, fields and enum values that want has and have lacks.
func missingFromCRD(have, want *apiextensionsv1.CustomResourceDefinition) []string {
	var missing []string
	for _, version := range want.Spec.Versions {
		if schema := schemaOf(have, version.Name); schema != nil {
			missing = append(missing, missingFromSchema("", schema, schemaOf(want, version.Name))...)
		} else {
			missing = append(missing, "the version "+version.Name)
		}
	}
	slices.Sort(missing)
	return missing
}

func schemaOf(crd *apiextensionsv1.CustomResourceDefinition, name string) *apiextensionsv1.JSONSchemaProps {
	for _, version := range crd.Spec.Versions {
		if version.Name == name && version.Schema != nil {
			return version.Schema.OpenAPIV3Schema
		}
	}
	return nil
}

func missingFromSchema(path string, have, want *apiextensionsv1.JSONSchemaProps) []string {
	if have == nil || want == nil {
		return nil
	}
	var missing []string
	for name, wanted := range want.Properties {
		if had, found := have.Properties[name]; found {
			missing = append(missing, missingFromSchema(path+"."+name, &had, &wanted)...)
		} else {
			missing = append(missing, path+"."+name)
		}
	}
	for _, value := range want.Enum {
		same := func(had apiextensionsv1.JSON) bool { return bytes.Equal(had.Raw, value.Raw) }
		// A field with no enum takes any value.
		if len(have.Enum) > 0 && !slices.ContainsFunc(have.Enum, same) {
			missing = append(missing, fmt.Sprintf("%s: %s", path, value.Raw))
		}
	}
	if have.Items != nil && want.Items != nil {
		missing = append(missing, missingFromSchema(path+"[]", have.Items.Schema, want.Items.Schema)...)
	}
	if have.AdditionalProperties != nil && want.AdditionalProperties != nil {
		missing = append(missing, missingFromSchema(path+".*", have.AdditionalProperties.Schema, want.AdditionalProperties.Schema)...)
	}
	return missing
}

// awaitSchema waits until the API server publishes the definition's fields. It goes on
// pruning by the old schema for a moment after an update, and no condition shows that.
func awaitSchema(ctx context.Context, c Client, crd *apiextensionsv1.CustomResourceDefinition) error {
	want := schemaOf(crd, api.GroupVersion.Version).DeepCopy()
	// It is published as a reference, without its fields.
	delete(want.Properties, "metadata")
	var lastFailure error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var document struct {
			Components struct {
				Schemas map[string]apiextensionsv1.JSONSchemaProps `json:"schemas"`
			} `json:"components"`
		}
		var text []byte
		text, lastFailure = c.Clientset.Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", api.GroupVersion.String()).DoRaw(ctx)
		if lastFailure == nil {
			lastFailure = json.Unmarshal(text, &document)
		}
		published := document.Components.Schemas["io.noderoll."+api.GroupVersion.Version+"."+crd.Spec.Names.Kind]
		return len(missingFromSchema("", &published, want)) == 0, nil
	})
	if err != nil && lastFailure != nil {
		err = lastFailure
	}
	if err != nil {
		return fmt.Errorf("wait for its new fields to be served: %w", err)
	}
	return nil
}
