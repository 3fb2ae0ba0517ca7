package schemas

// Command is the noun and verb of a command, such as rollout.start.
type Command string

// The commands that outside systems may send. None carries code.
const (
	// CommandStart has StartCommand as its data.
	CommandStart Command = "rollout.start"
	// These three have RolloutCommand as their data.
	CommandPause  Command = "rollout.pause"
	CommandResume Command = "rollout.resume"
	CommandAbort  Command = "rollout.abort"
	// These two have HoldCommand as their data.
	CommandHold   Command = "node.hold"
	CommandUnhold Command = "node.unhold"
	// These two have ApprovalCommand as their data.
	CommandApprove Command = "node.approve"
	CommandReject  Command = "node.reject"
	// CommandRollback has RollbackCommand as its data.
	CommandRollback Command = "node.rollback"
	// CommandComplete has CompleteCommand as its data.
	CommandComplete Command = "action.complete"
)

// Commands returns every command.
func Commands() []Command {
	return []Command{CommandStart, CommandPause, CommandResume, CommandAbort, CommandHold, CommandUnhold, CommandApprove, CommandReject, CommandComplete, CommandRollback}
}

// Type returns the CloudEvents type, such as io.noderoll.rollout.start.v1.
func (c Command) Type() string { return Event(c).Type() }

// Subject returns the NATS subject, such as noderoll.commands.rollout.start.
func (c Command) Subject() string { return "noderoll.commands." + string(c) }

// The answers to a command. Their data is AnswerData.
const (
	CommandAccepted Event = "command.accepted"
	CommandRejected Event = "command.rejected"
)

// StartCommand makes a rollout from a template.
type StartCommand struct {
	// The NodeRolloutTemplate's name.
	Template string `json:"template"`
	// Replaces the template's target, such as v1.34.3. The template must have one.
	Version string `json:"version,omitempty"`
	// Replaces the template's target.via. Without it, those of the template's that are below the version stay.
	Via []string `json:"via,omitempty" jsonschema:"maxItems=16"`
	// Upgrades only these nodes, which the template must select.
	Nodes []string `json:"nodes,omitempty" jsonschema:"minItems=1"`
	// Why, such as a ticket. Policy sees it in the rollout's annotation noderoll.io/reason.
	Reason string `json:"reason,omitempty"`
}

// RolloutCommand pauses, resumes or aborts a rollout.
type RolloutCommand struct {
	// The rollout's name.
	Rollout string `json:"rollout"`
	// Why, for the record.
	Reason string `json:"reason,omitempty"`
}

// HoldCommand keeps a node from starting in any rollout, or lifts that. Each source has a hold of its own.
type HoldCommand struct {
	// The node's name.
	Node string `json:"node"`
	// Why. It shows on the waiting node.
	Reason string `json:"reason,omitempty"`
}

// ApprovalCommand lets a node start, or has it skipped, in a rollout with approval: PerNode.
type ApprovalCommand struct {
	// The rollout's name.
	Rollout string `json:"rollout"`
	// The node's name.
	Node string `json:"node"`
	// Why, for the record.
	Reason string `json:"reason,omitempty"`
}

// RollbackCommand undoes the upgrade of a node that failed after its host changed.
type RollbackCommand struct {
	// The rollout's name.
	Rollout string `json:"rollout"`
	// The node's name.
	Node string `json:"node"`
	// Why, for the record.
	Reason string `json:"reason,omitempty"`
}

// CompleteCommand ends an await action.
type CompleteCommand struct {
	// The NodeUpgrade's name, as in the node's events.
	NodeUpgrade string `json:"nodeUpgrade,omitempty" jsonschema:"anyof_required=node"`
	// The rollout's name, in place of nodeUpgrade, for a preRollout or postRollout hook.
	Rollout string `json:"rollout,omitempty" jsonschema:"anyof_required=rollout"`
	// The action's name.
	Action string `json:"action"`
	// The attempt, as in the node's events. It is 0 for a rollout's own hooks.
	Attempt int32 `json:"attempt"`
	// True to fail the action.
	Failed bool `json:"failed,omitempty"`
	// What happened, for the record.
	Reason string `json:"reason,omitempty"`
}

// AnswerData says what became of a command.
type AnswerData struct {
	// The command's CloudEvents id. It is empty when the command could not be read that far.
	CommandID string `json:"commandId"`
	// The command's CloudEvents source.
	CommandSource string `json:"commandSource"`
	// The command's noun and verb.
	Command string `json:"command"`
	// The rollout that it made or changed.
	Rollout string `json:"rollout,omitempty"`
	// The node that it was about.
	Node string `json:"node,omitempty"`
	// Duplicate when it was accepted before. When it is rejected: Malformed, TooLarge,
	// UnknownCommand, Unauthenticated, Forbidden, NotFound, Refused, TooManyRequests or Unavailable.
	// Only the last two are worth sending again.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
}
