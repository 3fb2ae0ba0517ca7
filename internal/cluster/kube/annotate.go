package kube

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Annotate sets one annotation on this very object, and never on a namesake. A nil value removes it.
func Annotate(ctx context.Context, writer client.Writer, object client.Object, key string, value *string) error {
	var patch struct {
		Metadata struct {
			UID         types.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = object.GetUID(), map[string]*string{key: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return writer.Patch(ctx, object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, body))
}
