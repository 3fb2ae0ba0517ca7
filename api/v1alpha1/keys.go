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
	// AnnotationPrefixHold starts the key of each hold on a Node. A held node starts in no rollout. The value says why.
	AnnotationPrefixHold = "hold.noderoll.io/"
	// AnnotationApproved on a NodeUpgrade lets it take a slot under approval: PerNode. Its value says who approved.
	AnnotationApproved = "noderoll.io/approved"
	// AnnotationRejected on a waiting NodeUpgrade has it skipped. Its value says who rejected it.
	AnnotationRejected = "noderoll.io/rejected"
	// LabelPolicy marks a ConfigMap of Rego in noderoll's namespace.
	LabelPolicy = "noderoll.io/policy"
)

// Keys that noderoll sets.
const (
	// AnnotationCordonedBy on a Node names the NodeUpgrade that cordoned it.
	// A cordon without it is someone else's, and stays.
	AnnotationCordonedBy = "noderoll.io/cordoned-by"
	// AnnotationPrefixComplete starts the key of the answer to an await action, on its NodeUpgrade or NodeRollout.
	AnnotationPrefixComplete = "complete.noderoll.io/"
	// AnnotationPrefixNotified starts the key that says how much of a record a sink has been told. The sink's name follows.
	AnnotationPrefixNotified = "notified.noderoll.io/"
	// AnnotationRequestedBy on a rollout from a template says who asked for it, or "schedule".
	AnnotationRequestedBy = "noderoll.io/requested-by"
	// AnnotationStartedBy on a rollout that `noderoll run` created holds that user's name.
	AnnotationStartedBy = "noderoll.io/started-by"
	// AnnotationCommandSource on a rollout that a command started holds the command's source.
	AnnotationCommandSource = "noderoll.io/command-source"
	// AnnotationReason on such a rollout holds the command's reason.
	AnnotationReason = "noderoll.io/reason"
	// LabelTemplate names the template that a rollout was made from.
	LabelTemplate = "noderoll.io/template"
	// LabelRollout names the rollout that a NodeUpgrade or a Job belongs to.
	LabelRollout = "noderoll.io/rollout"
	// LabelOwner on a Job and its pods holds the UID of the NodeUpgrade or NodeRollout that it runs for.
	LabelOwner = "noderoll.io/owner"
	// LabelAction on a Job and its pods holds the action's name.
	LabelAction = "noderoll.io/action"
	// TaintFence is the NoSchedule taint that keeps DaemonSets off a drained node.
	TaintFence = "noderoll.io/fence"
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
