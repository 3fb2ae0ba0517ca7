package index

import (
	"maps"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// related holds the few fields that decisions need of Namespaces, Services, webhooks and volumes.
type related struct {
	namespaceLabels map[string]labels.Set
	// services and webhooks together tell which pods serve an admission webhook. webhooks is keyed by their configuration.
	services map[types.NamespacedName]service
	webhooks map[types.UID][]webhook
	// pvcVolumes holds the volume that each PersistentVolumeClaim is bound to, and volumeAffinity the nodes that a volume is limited to.
	pvcVolumes     map[types.NamespacedName]string
	volumeAffinity map[string]*corev1.NodeSelector
}

func newRelated() related {
	return related{
		namespaceLabels: map[string]labels.Set{}, services: map[types.NamespacedName]service{},
		webhooks: map[types.UID][]webhook{}, pvcVolumes: map[types.NamespacedName]string{}, volumeAffinity: map[string]*corev1.NodeSelector{},
	}
}

func setOrDelete[K comparable, V any](entries map[K]V, key K, value V, wanted bool) {
	if wanted {
		entries[key] = value
	} else {
		delete(entries, key)
	}
}

func (s *State) putRelated(object client.Object, gone bool) (matters bool) {
	key := client.ObjectKeyFromObject(object)
	switch object := object.(type) {
	case *corev1.Namespace:
		matters = !maps.Equal(s.namespaceLabels[key.Name], object.Labels)
		setOrDelete(s.namespaceLabels, key.Name, object.Labels, !gone)
	case *corev1.Service:
		setOrDelete(s.services, key, serviceOf(object), !gone)
	case *admissionv1.ValidatingWebhookConfiguration:
		setOrDelete(s.webhooks, object.UID, webhooksOf("validatingwebhookconfiguration/"+key.Name, object.Webhooks), !gone)
	case *admissionv1.MutatingWebhookConfiguration:
		setOrDelete(s.webhooks, object.UID, webhooksOf("mutatingwebhookconfiguration/"+key.Name, asValidating(object.Webhooks)), !gone)
	case *corev1.PersistentVolumeClaim:
		matters = s.pvcVolumes[key] != object.Spec.VolumeName
		setOrDelete(s.pvcVolumes, key, object.Spec.VolumeName, !gone)
	case *corev1.PersistentVolume:
		var affinity *corev1.NodeSelector
		if object.Spec.NodeAffinity != nil {
			affinity = object.Spec.NodeAffinity.Required
		}
		matters = (s.volumeAffinity[key.Name] == nil) != (affinity == nil)
		setOrDelete(s.volumeAffinity, key.Name, affinity, !gone && affinity != nil)
	}
	if matters {
		s.revision++
	}
	return matters
}

// NamespaceLabels returns a namespace's labels.
func (s *State) NamespaceLabels(name string) labels.Set {
	if known := s.namespaceLabels[name]; known != nil {
		return known
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

// VolumesOf returns the names of the PersistentVolumes that a pod's claims are bound to.
func (s *State) VolumesOf(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		pvc := types.NamespacedName{Namespace: pod.Namespace}
		if volume := &pod.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			pvc.Name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral != nil {
			pvc.Name = pod.Name + "-" + volume.Name
		}
		if name := s.pvcVolumes[pvc]; name != "" {
			names = append(names, name)
		}
	}
	return names
}

// VolumeReach returns the nodes from which a PersistentVolume can be used, or nil for all.
func (s *State) VolumeReach(name string) *corev1.NodeSelector { return s.volumeAffinity[name] }
