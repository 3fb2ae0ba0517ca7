# METADATA
# description: Built-in reasons not to evict a pod. Any other pod is evicted, with or without emptyDir volumes.
package noderoll.builtin.pod

keep contains {"rule": "static", "message": message} if {
	input.pod.static == true
	message := sprintf("Pod %s stays: it is a static pod, which only its kubelet can stop.", [_name])
}

keep contains {"rule": "finished", "message": message} if {
	input.pod.phase in {"Succeeded", "Failed"}
	message := sprintf("Pod %s stays: it has finished.", [_name])
}

keep contains {"rule": "daemonset", "message": message} if {
	input.pod.ownerKind == "DaemonSet"
	message := sprintf("Pod %s stays: DaemonSet %s would put it straight back.", [_name, input.pod.ownerName])
}

wait contains {"rule": "action", "message": message} if {
	input.pod.action == true
	not input.pod.phase in {"Succeeded", "Failed"}
	message := sprintf("Pod %s runs a noderoll action. The drain goes on when it has finished.", [_name])
}

block contains {"rule": "no-controller", "message": message} if {
	input.pod.ownerKind == ""
	input.pod.phase in {"Pending", "Running"}
	input.pod.terminating == false
	input.pod.static == false
	message := concat(" ", [
		sprintf("Pod %s has no controller, so nothing would replace it.", [_name]),
		"Delete it, or switch off the built-in rule no-controller.",
	])
}

block contains {"rule": "two-budgets", "message": message} if {
	count(input.pod.budgets) > 1
	input.pod.phase == "Running"
	input.pod.terminating == false
	message := concat(" ", [
		sprintf("Pod %s is under more than one budget (%s),", [_name, concat(", ", input.pod.budgets)]),
		"so Kubernetes always refuses to evict it. Change their selectors so that only one matches.",
	])
}

_name := concat("/", [input.pod.namespace, input.pod.name])
