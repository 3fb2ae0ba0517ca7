package guarantee

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func inJob() *api.NodeUpgrade {
	return upgrade("a", api.PhaseUpgrading, hostChanged, ran(api.PointSteps, api.ActionRunning), asJob)
}

func jobGivenUp(edits ...func(*api.NodeUpgrade)) *api.NodeUpgrade {
	return edited(upgrade("a", api.PhaseFailed, hostChanged, ran(api.PointSteps, api.ActionFailed), asJob), edits)
}

func TestUndoneSeesJobs(t *testing.T) {
	done := upgrade("a", api.PhaseCompleted)
	judgeTales(t, Undone, []tale{
		{"noderoll is killed in mid-step", func(s *story) { s.write(stepJob(), inJob()) }, ""},
		{"a failed node holds its slot", func(s *story) { s.write(stepJob(), jobGivenUp()) }, ""},
		{"the Job is deleted, and its pod is not yet", func(s *story) {
			s.write(stepJob(), stepPod(corev1.PodRunning))
			s.remove(stepJob())
			s.write(done)
		}, ""},
		{"a failed Job stays with its record", func(s *story) { s.write(stepJob(failedJob, owned), done) }, ""},
		{"a failed Job has no owner", func(s *story) { s.write(stepJob(failedJob), done) }, "no owner"},
		{"a Job is left suspended", func(s *story) { s.write(stepJob(suspended, owned), done) }, "could still start or run"},
		{"a Job watches a script", func(s *story) {
			s.write(stepJob(owned), stepPod(corev1.PodRunning), jobGivenUp(mayBeRunning, wasReleased))
		}, ""},
		{"a Job has yet to start its script", func(s *story) { s.write(stepJob(owned), jobGivenUp(mayBeRunning, wasReleased)) }, "could still start or run"},
		{"the garbage collector has yet to come", func(s *story) {
			s.write(stepJob(owned))
			s.remove(inJob())
		}, ""},
		{"it will never come", func(s *story) {
			s.write(stepJob())
			s.remove(inJob())
		}, "no owner"},
	})
}

func TestRevoked(t *testing.T) {
	awaitingPod := func(s *story) { s.write(stepJob(), inJob(), stepPod(corev1.PodPending)) }
	replaced := func(s *story) {
		awaitingPod(s)
		s.remove(node("a"))
		s.write(node("a", func(n *corev1.Node) { n.UID = "new" }))
	}
	starts := stepPod(corev1.PodRunning)
	const long = revokeTime + time.Second
	judgeTales(t, Revoked, []tale{
		{"the Job is cancelled first", func(s *story) {
			awaitingPod(s)
			s.remove(stepJob())
			s.write(jobGivenUp())
		}, ""},
		{"the Job is left", func(s *story) {
			awaitingPod(s)
			s.write(jobGivenUp())
		}, "left able to start after its try was given up"},
		{"its pod starts", func(s *story) {
			awaitingPod(s)
			s.write(jobGivenUp(), starts)
		}, "started after its try was given up"},
		{"a Job that has started watches its script", func(s *story) {
			awaitingPod(s)
			s.write(starts, jobGivenUp(mayBeRunning))
			s.work(long)
			s.write(stepPod(corev1.PodSucceeded))
		}, ""},
		{"mayBeRunning is no excuse for long", func(s *story) {
			awaitingPod(s)
			s.write(jobGivenUp(mayBeRunning))
			s.work(long)
		}, "left able to start"},
		{"and none after a release", func(s *story) {
			awaitingPod(s)
			s.write(jobGivenUp(mayBeRunning), jobGivenUp(mayBeRunning, wasReleased), starts)
		}, "started after its node was released"},
		{"the pod outruns the garbage collector", func(s *story) {
			awaitingPod(s)
			s.remove(stepJob())
			s.write(jobGivenUp(), starts)
		}, ""},
		{"the pod was orphaned", func(s *story) {
			awaitingPod(s)
			s.remove(stepJob())
			s.write(jobGivenUp())
			s.idle(collectTime + time.Second)
			s.write(starts)
		}, "started after"},
		{"the Node was replaced this instant", func(s *story) {
			replaced(s)
			s.write(starts)
		}, ""},
		{"the Node was replaced long ago", func(s *story) {
			replaced(s)
			s.work(long)
			s.write(starts)
		}, "started after its Node was replaced"},
		{"no service has seen that", func(s *story) {
			replaced(s)
			s.idle(long)
		}, ""},
	})
}
