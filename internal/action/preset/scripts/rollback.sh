
! control_plane || die "a control plane is never taken back to an older version"
lock
if [ ! -d "$work/kubelet-before" ]; then
	is_version "$("$(kubelet_path)" --version)" "$NODEROLL_FROM_VERSION" || die "the old kubelet is no longer kept in $work"
	echo "The kubelet has its old binary and configuration."
	exit 0
fi
[ -d "$work/kept" ] || [ ! -f "$work/configured" ] || die "the release of noderoll that upgraded this node did not keep its old kubelet"
rm -f "$work/kept/reserve"
attempt mark going-back "$NODEROLL_JOB"
go_back
trouble=$(await_kubelet "$NODEROLL_FROM_VERSION") || die "the old kubelet was put back, but $trouble; \`journalctl -u kubelet\` on the host says why"
say "The kubelet has restarted as $NODEROLL_FROM_VERSION."
