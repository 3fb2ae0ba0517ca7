package sim

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AppLabel holds a workload's name on its pods. Budgets select by it.
const AppLabel = "app"

// PodOption changes a workload's pod template. Any such func will do.
type PodOption func(*corev1.PodTemplateSpec)

// PodTemplate has one container, which asks for 500m of CPU.
func PodTemplate(app string, options ...PodOption) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{AppLabel: app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:      "main",
			Image:     "example.com/simulated:1",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}},
		}}},
	}
	for _, option := range options {
		option(&template)
	}
	return template
}

func PodLabel(key, value string) PodOption {
	return func(pod *corev1.PodTemplateSpec) { pod.Labels[key] = value }
}

func PodAnnotation(key, value string) PodOption {
	return func(pod *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func StartAfter(d time.Duration) PodOption { return PodAnnotation(AnnotationStartAfter, d.String()) }
func StopAfter(d time.Duration) PodOption  { return PodAnnotation(AnnotationStopAfter, d.String()) }
func NeverReady() PodOption                { return PodAnnotation(AnnotationNeverReady, "true") }
func CrashLooping() PodOption              { return PodAnnotation(AnnotationNeverReady, "crash") }
func RunFor(d time.Duration) PodOption     { return PodAnnotation(AnnotationRunFor, d.String()) }
func ExitCode(code int) PodOption          { return PodAnnotation(AnnotationExitCode, strconv.Itoa(code)) }
func Held() PodOption                      { return PodAnnotation(AnnotationHold, "true") }

// PinnedTo lets the pod run on that node only.
func PinnedTo(node string) PodOption {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	}
}

// Prefers starts the pod on that node, and lets its replacement go elsewhere.
func Prefers(node string) PodOption {
	return func(pod *corev1.PodTemplateSpec) {
		affinity(pod).NodeAffinity = &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: hostnameIs(node)}},
		}
		// The scheduler's default spreading could outweigh the preference. A
		// constraint of the pod's own, which matches no pod, switches it off.
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: AppSelector("none"),
		}}
	}
}

// OnePerNode forbids two of the workload's pods on one node.
func OnePerNode() PodOption {
	return func(pod *corev1.PodTemplateSpec) {
		affinity(pod).PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				LabelSelector: AppSelector(pod.Labels[AppLabel]), TopologyKey: corev1.LabelHostname,
			}},
		}
	}
}

func TolerateAll() PodOption {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
}

// HostPath mounts a folder of the node, which is how a storage or network agent is known.
func HostPath(path string) PodOption {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
	}
}

func affinity(pod *corev1.PodTemplateSpec) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	return pod.Spec.Affinity
}

func AppSelector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: app}}
}

func NamespaceSelector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

func HostSelector(node string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}}
}

func hostnameIs(node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{
		Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node},
	}}}
}
