package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch calls changed for every object of a kind, and again whenever one changes or is gone.
// The objects are the cache's own, and must not be modified. It returns once all that exist were told.
func Watch[T client.Object](ctx context.Context, informers cache.Informers, kind T, changed func(object T, gone bool)) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(object.(T), false) },
		UpdateFunc: func(before, after any) {
			// After a gap in the watch, a namesake arrives as an update.
			if before.(T).GetUID() != after.(T).GetUID() {
				changed(before.(T), true)
			}
			changed(after.(T), false)
		},
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(toolscache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			if last, known := object.(T); known {
				changed(last, true)
			}
		},
	})
	if err != nil {
		return err
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Newer reports whether a is a later version than b of the same object.
func Newer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err != nil || order > 0
}

// Trim drops what noderoll never reads, before an object enters a cache.
// A trimmed Pod or Node must never be written back whole.
func Trim(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.Pod:
		trimPod(object)
	case *corev1.Node:
		object.ManagedFields, object.Status.Images = nil, nil
	case *corev1.Service:
		*object = corev1.Service{ObjectMeta: identity(object), Spec: corev1.ServiceSpec{Selector: object.Spec.Selector}}
	case *corev1.PersistentVolumeClaim:
		*object = corev1.PersistentVolumeClaim{ObjectMeta: identity(object), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: object.Spec.VolumeName}}
	case *corev1.PersistentVolume:
		*object = corev1.PersistentVolume{ObjectMeta: identity(object), Spec: corev1.PersistentVolumeSpec{NodeAffinity: object.Spec.NodeAffinity}}
	case client.Object:
		object.SetManagedFields(nil)
	}
	return object, nil
}

func identity(object client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}

// onlyNodeName is all that SkipsScheduler needs of a pod's managedFields.
var onlyNodeName = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}}

func trimPod(pod *corev1.Pod) {
	skips := SkipsScheduler(pod)
	if pod.ManagedFields = nil; skips {
		pod.ManagedFields = onlyNodeName
	}
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i] = corev1.Container{
				Name: c.Name, Image: c.Image, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
				Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests},
			}
		}
	}
	var volumes []corev1.Volume
	for _, volume := range pod.Spec.Volumes {
		if volume.Projected == nil && volume.ConfigMap == nil && volume.Secret == nil && volume.DownwardAPI == nil {
			volumes = append(volumes, volume)
		}
	}
	pod.Spec.Volumes, pod.Spec.SecurityContext, pod.Spec.EphemeralContainers = volumes, nil, nil

	status := corev1.PodStatus{Phase: pod.Status.Phase}
	if ready := ReadyCondition(pod); ready != nil {
		status.Conditions = []corev1.PodCondition{*ready}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, State: container.State})
		}
	}
	pod.Status = status
}
