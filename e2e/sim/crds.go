package sim

import (
	"context"
	"errors"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// InstallCRDs creates noderoll's CRDs if they are missing, and waits until they are served.
func (c *Cluster) InstallCRDs(ctx context.Context) error {
	files, err := fs.Glob(v1alpha1.CRDs, "crds/*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		manifest, err := v1alpha1.CRDs.ReadFile(file)
		if err != nil {
			return err
		}
		var crd unstructured.Unstructured
		if err := yaml.Unmarshal(manifest, &crd); err != nil {
			return err
		}
		if err := c.create(ctx, &crd); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return c.await(ctx, "the CRDs", func() error {
		return errors.Join(c.Client.List(ctx, &v1alpha1.NodeRolloutList{}), c.Client.List(ctx, &v1alpha1.NodeUpgradeList{}))
	})
}
