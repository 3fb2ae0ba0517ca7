# METADATA
# description: A drain lets a Job's pod finish, until the pod is six hours old. Then it is evicted.
package noderoll.pod

wait contains reason if {
	input.pod.ownerKind == "Job"
	input.pod.phase == "Running"

	limit := time.parse_rfc3339_ns(input.pod.createdAt) + time.parse_duration_ns("6h")
	time.parse_rfc3339_ns(input.now) < limit
	reason := sprintf("Job %s is running. The drain goes on when it ends, or at %s.", [
		input.pod.ownerName,
		time.format([limit, "UTC", "RFC3339"]),
	])
}
