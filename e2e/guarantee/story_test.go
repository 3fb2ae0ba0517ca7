package guarantee

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// story builds a history. It opens with Ready nodes a, b and c, and a rollout
// over all of them.
type story struct {
	History
	now time.Time
}

type tale struct {
	name string
	tell func(*story)
	// want is part of the one violation expected, or empty for none.
	want string
}

func judgeTales(t *testing.T, checker func(History) []Violation, tales []tale) {
	t.Helper()
	for _, tale := range tales {
		t.Run(tale.name, func(t *testing.T) {
			s := &story{now: time.Unix(0, 0)}
			s.write(node("a"), node("b"), node("c"), rollout("roll"))
			tale.tell(s)
			got := checker(s.History)
			if tale.want == "" && len(got) > 0 || tale.want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, tale.want)) {
				t.Errorf("got %v, want %q", got, tale.want)
			}
		})
	}
}

func (s *story) write(objects ...client.Object) {
	for _, object := range objects {
		s.Changes = append(s.Changes, Change{Revision: uint64(len(s.Changes) + 1), Seen: s.now, Object: object})
	}
}

func (s *story) declare(object client.Object) {
	s.write(object)
	s.Changes[len(s.Changes)-1].Declared = true
}

func (s *story) remove(object client.Object) {
	s.write(object)
	s.Changes[len(s.Changes)-1].Deleted = true
}

// work lets time pass with the four services at work.
func (s *story) work(d time.Duration) {
	for passed := time.Duration(0); passed <= d; passed += time.Second {
		for _, lease := range leaseNames {
			s.Renewals = append(s.Renewals, Renewal{Lease: lease, Holder: "one", Seen: s.now.Add(passed)})
		}
	}
	s.idle(d)
}

// idle lets time pass with no service at work.
func (s *story) idle(d time.Duration) {
	s.now = s.now.Add(d)
	s.End = s.now
}

func identity(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{}, Annotations: map[string]string{}}
}

func edited[T any](object *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(object)
	}
	return object
}

func node(name string, edits ...func(*corev1.Node)) *corev1.Node {
	return edited(&corev1.Node{ObjectMeta: identity(name), Status: corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.33.4"},
	}}, edits)
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }
func marked(n *corev1.Node)   { n.Annotations[v1alpha1.AnnotationCordonedBy] = "roll-" + n.Name }
func notReady(n *corev1.Node) { n.Status.Conditions = nil }
func upgraded(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = "v1.34.3+k3s1" }

func pod(name, node string, edits ...func(*corev1.Pod)) *corev1.Pod {
	return edited(&corev1.Pod{ObjectMeta: identity(name), Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}}, edits)
}

func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
func unready(p *corev1.Pod)     { p.Status.Conditions = nil }

func rollout(name string, edits ...func(*v1alpha1.NodeRollout)) *v1alpha1.NodeRollout {
	r := &v1alpha1.NodeRollout{ObjectMeta: identity(name)}
	r.Status.Phase = v1alpha1.PhaseRolling
	return edited(r, edits)
}

func upgrade(node string, phase v1alpha1.Phase, edits ...func(*v1alpha1.NodeUpgrade)) *v1alpha1.NodeUpgrade {
	u := &v1alpha1.NodeUpgrade{ObjectMeta: identity("roll-" + node), Spec: v1alpha1.NodeUpgradeSpec{
		RolloutUID: "roll", NodeName: node, NodeUID: types.UID(node),
		Procedure: v1alpha1.Procedure{
			Target:  &v1alpha1.Target{KubernetesVersion: "v1.34.3"},
			Hooks:   v1alpha1.Hooks{PreDrain: v1alpha1.Actions{{Name: "preDrain"}}, PostUpgrade: v1alpha1.Actions{{Name: "postUpgrade"}}},
			Upgrade: v1alpha1.Upgrade{Steps: v1alpha1.Actions{{Name: "steps"}}},
		},
	}}
	u.Status.Phase = phase
	return edited(u, edits)
}

func hostChanged(u *v1alpha1.NodeUpgrade) { u.Status.HostChanged = true }

// ran records the one action at a point, which is named after the point.
func ran(point v1alpha1.Point, state v1alpha1.ActionState) func(*v1alpha1.NodeUpgrade) {
	return func(u *v1alpha1.NodeUpgrade) {
		u.Status.Actions = append(u.Status.Actions, v1alpha1.ActionStatus{Point: point, Name: string(point), State: state, Try: 1})
	}
}

func saying(reason, message string) func(*v1alpha1.NodeUpgrade) {
	return func(u *v1alpha1.NodeUpgrade) { u.Status.Reason, u.Status.Message = reason, message }
}

func noTimeout(u *v1alpha1.NodeUpgrade) { u.Spec.Procedure.Upgrade.Steps[0].Timeout = "0" }

// asJob has the latest action run as stepJob.
func asJob(u *v1alpha1.NodeUpgrade) {
	u.Status.Actions[len(u.Status.Actions)-1].Job = &v1alpha1.JobReference{UID: "job"}
}

func mayBeRunning(u *v1alpha1.NodeUpgrade) {
	u.Status.Actions[len(u.Status.Actions)-1].MayBeRunning = true
}

func wasReleased(u *v1alpha1.NodeUpgrade) {
	u.Status.History = append(u.Status.History, v1alpha1.Transition{Phase: v1alpha1.PhaseReleasing})
}

// stepJob is the Job of node a's step, which is a host action.
func stepJob(edits ...func(*batchv1.Job)) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: identity("job")}
	job.Labels[v1alpha1.LabelOwner], job.Labels[v1alpha1.LabelAction] = "roll-a", "steps"
	job.Spec.Template.Spec = corev1.PodSpec{NodeName: "a", RestartPolicy: corev1.RestartPolicyOnFailure}
	return edited(job, edits)
}

func suspended(j *batchv1.Job) { j.Spec.Suspend = new(true) }
func owned(j *batchv1.Job)     { j.OwnerReferences = []metav1.OwnerReference{{UID: "roll-a"}} }
func failedJob(j *batchv1.Job) {
	j.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
}

func stepPod(phase corev1.PodPhase) *corev1.Pod {
	return pod("job-pod", "a", func(p *corev1.Pod) {
		p.Labels[v1alpha1.LabelOwner], p.Labels[batchv1.ControllerUidLabel], p.Status.Phase = "roll-a", "job", phase
	})
}
