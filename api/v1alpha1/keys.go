package v1alpha1

// Annotations that users set.
const (
	// AnnotationSkip on a Node leaves it out of every rollout and out of the unavailable count.
	// Any value but "false" counts.
	AnnotationSkip = "noderoll.io/skip"
	// AnnotationPaused on a NodeRollout acts like spec.paused. Its value says who asked, and why.
	AnnotationPaused = "noderoll.io/paused"
	// AnnotationAborted on a NodeRollout ends it. Its value says who asked, and why.
	AnnotationAborted = "noderoll.io/aborted"
)

// Keys that noderoll sets.
const (
	// AnnotationCordonedBy on a Node names the NodeUpgrade that cordoned it.
	// A cordon without it is someone else's, and stays.
	AnnotationCordonedBy = "noderoll.io/cordoned-by"
	// LabelRollout names the rollout that a NodeUpgrade or a Job belongs to.
	LabelRollout = "noderoll.io/rollout"
	// LabelOwner on a Job and its pods holds the UID of the NodeUpgrade or NodeRollout that it runs for.
	LabelOwner = "noderoll.io/owner"
	// LabelAction on a Job and its pods holds the action's name.
	LabelAction = "noderoll.io/action"
	// Finalizer keeps a NodeUpgrade for as long as it holds a slot.
	Finalizer = "noderoll.io/undo"
)

// Condition types of NodeRollout and NodeUpgrade. Exactly one is true at a time.
const (
	// ConditionReady is true once the work has ended well.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the work goes on, or waits for something that comes by itself.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when the work has failed or needs a person.
	ConditionStalled = "Stalled"
)
