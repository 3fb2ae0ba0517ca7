package kube

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// CRDs returns the definitions that this build was made with.
func CRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	paths, err := fs.Glob(api.CRDs, "crds/*.yaml")
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, path := range paths {
		text, err := api.CRDs.ReadFile(path)
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(text, crd); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// InstallCRDs creates the definitions that are missing, updates those that an older release
// created, and waits until all are served. It calls warn for an outdated one that it must leave alone.
func InstallCRDs(ctx context.Context, c Client, warn func(string)) error {
	crds, err := CRDs()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := createMissing(ctx, c, crd.DeepCopy()); err != nil {
			return err
		}
		if err := updateOutdatedCRD(ctx, c, crd, warn); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			if err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil {
				return false, err
			}
			_, undiscovered := c.RESTMapper().RESTMapping(api.GroupVersion.WithKind(crd.Spec.Names.Kind).GroupKind(), api.GroupVersion.Version)
			return undiscovered == nil && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established), nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s to be served: %w", crd.Name, err)
		}
	}
	return nil
}

// EnsureNamespace creates a namespace with the given Pod Security level, unless it exists.
func EnsureNamespace(ctx context.Context, c Client, name, securityLevel string) error {
	return createMissing(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": securityLevel},
	}})
}

// createMissing reads first, so that a user who may not create the object can still use one that exists.
func createMissing(ctx context.Context, c Client, object client.Object) error {
	err := c.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(c.Create(ctx, object))
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", object.GetName(), err)
	}
	return nil
}
