package noderoll.jobs_test

import data.noderoll.pod

_running := {
	"now": "2030-01-05T10:00:00Z",
	"pod": {"ownerKind": "Job", "ownerName": "report", "phase": "Running", "createdAt": "2030-01-05T09:00:00Z"},
}

test_a_running_job_is_waited_for if {
	some reason in pod.wait with input as _running
	reason == "Job report is running. The drain goes on when it ends, or at 2030-01-05T15:00:00Z."
}

test_the_wait_has_an_end if {
	count(pod.wait) == 0 with input as _running with input.now as "2030-01-05T15:00:00Z"
}

test_a_finished_job_holds_nothing if {
	count(pod.wait) == 0 with input as _running with input.pod.phase as "Succeeded"
}

test_other_pods_are_not_waited_for if {
	count(pod.wait) == 0 with input as _running with input.pod.ownerKind as "ReplicaSet"
}
