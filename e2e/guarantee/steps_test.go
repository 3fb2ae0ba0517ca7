package guarantee

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func TestDrainedAtEveryStart(t *testing.T) {
	upgrading := func(edits ...func(*api.NodeUpgrade)) *api.NodeUpgrade {
		return edited(upgrade("a", api.PhaseUpgrading, ran(api.PointPreDrain, api.ActionSucceeded), hostChanged), edits)
	}
	running, failedOnce := ran(api.PointSteps, api.ActionRunning), ran(api.PointSteps, api.ActionPending)
	secondTry := func(u *api.NodeUpgrade) { u.Status.Actions[1].Try = 2 }
	begun := func(s *story) { s.write(node("a", cordoned), upgrading()) }
	awaitingPod := func(s *story) {
		begun(s)
		s.write(stepJob(suspended), upgrading(running, asJob), stepJob())
	}
	const long = recheckTime + time.Second
	judgeTales(t, DrainedBeforeSteps, []tale{
		{"it stays drained", func(s *story) {
			awaitingPod(s)
			s.work(long)
			s.write(stepPod(corev1.PodRunning))
		}, ""},
		{"uncordoned during the try before", func(s *story) {
			begun(s)
			s.write(upgrading(running), node("a"), upgrading(failedOnce), upgrading(running, secondTry))
		}, "try 2 of step steps started on a while it was not cordoned"},
		{"cordoned again, with a pod", func(s *story) {
			begun(s)
			s.write(upgrading(running), node("a"), pod("p", "a"), node("a", cordoned), upgrading(failedOnce), upgrading(running, secondTry))
		}, "/p was still on it"},
		{"the Node went during the try before", func(s *story) {
			begun(s)
			s.remove(node("a", cordoned))
			s.write(upgrading(failedOnce), upgrading(running, secondTry))
		}, "its Node was gone"},
		{"uncordoned between the look and the write", func(s *story) {
			begun(s)
			s.write(node("a"), upgrading(running))
		}, ""},
		{"uncordoned long before the write", func(s *story) {
			begun(s)
			s.write(node("a"))
			s.work(long)
			s.write(upgrading(running))
		}, "not cordoned"},
		{"a successor resumes the Job without a look", func(s *story) {
			begun(s)
			claimed := func(u *api.NodeUpgrade) { u.Status.Claim = &api.Claim{Holder: "two"} }
			s.write(stepJob(suspended), upgrading(running, asJob), node("a"), upgrading(running, asJob, claimed), stepJob())
		}, "was resumed"},
		{"the pod starts long after an uncordon", func(s *story) {
			awaitingPod(s)
			s.write(node("a"))
			s.work(long)
			s.write(stepPod(corev1.PodRunning))
		}, "the pod of step steps started"},
		{"while no service is there to stop it", func(s *story) {
			awaitingPod(s)
			s.write(node("a"))
			s.idle(long)
			s.write(stepPod(corev1.PodRunning))
		}, ""},
		{"although its Job was deleted at once", func(s *story) {
			awaitingPod(s)
			s.write(node("a"))
			s.remove(stepJob())
			s.work(long)
			s.write(stepPod(corev1.PodRunning))
		}, ""},
		{"uncordoned once the pod runs", func(s *story) {
			awaitingPod(s)
			s.write(stepPod(corev1.PodRunning), node("a"))
			s.work(long)
			s.write(stepPod(corev1.PodSucceeded))
		}, ""},
	})
}

func TestAListedPodStaysOnlyIfTheSpecAllowsIt(t *testing.T) {
	listed := func(reason string, drain api.Drain, edits ...func(*corev1.Pod)) func(*story) {
		return func(s *story) {
			s.write(pod("p", "", edits...), pod("p", "a", edits...), node("a", cordoned),
				upgrade("a", api.PhaseUpgrading, ran(api.PointPreDrain, api.ActionSucceeded), hostChanged, func(u *api.NodeUpgrade) {
					u.Spec.Procedure.Drain, u.Status.Drain = drain, &api.DrainStatus{Stays: []api.StayingPod{{UID: "p", Reason: reason}}}
				}))
		}
	}
	agent := func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	}
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	keep, evict := api.DrainRule{Action: api.DrainKeep}, api.DrainRule{Action: api.DrainEvict}
	const byRule, byFence, cameBack, left = "drain.rules[0] keeps it", "drain.daemonSets: EvictAll would remove it", "it came despite the cordon", "/p was still on it"
	judgeTales(t, DrainedBeforeSteps, []tale{
		{"a rule keeps it", listed(byRule, api.Drain{Rules: []api.DrainRule{keep}}), ""},
		{"the rule is gone", listed(byRule, api.Drain{}), left},
		{"an earlier rule evicts it", listed(byRule, api.Drain{Rules: []api.DrainRule{evict, keep}}), left},
		{"the mode has changed", listed("drain.mode is CordonOnly", api.Drain{}), left},
		{"an agent tolerates the fence", listed(byFence, api.Drain{DaemonSets: api.DaemonSetsEvict}, agent, tolerant), ""},
		{"an agent does not", listed(byFence, api.Drain{DaemonSets: api.DaemonSetsEvict}, agent), left},
		{"every agent must go", listed(byFence, api.Drain{DaemonSets: api.DaemonSetsEvictAll}, agent, tolerant), left},
		{"it tolerates the cordon", listed(cameBack, api.Drain{}, tolerant), ""},
		{"it does not", listed(cameBack, api.Drain{}), left},
		{"no reason is given", listed("", api.Drain{}), left},
	})
}
