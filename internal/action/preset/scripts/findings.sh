
# finding FAIL|WARN FILE SETTING MESSAGE FIX prints one finding of the check $check, as findings.go reads it.
finding() {
	printf '%s\t%s' "$1" "$check"
	shift
	for text; do
		printf '\t%s' "$(printf '%s' "$text" | tr '\t\n' '  ' | sed -E 's#(://)[^/@ ]+@#\1***@#g' | cut -c 1-380)"
	done
	echo
}

fail() { if ignored "$check"; then warn "$@"; else finding FAIL "$@"; fi; }
warn() { finding WARN "$@"; }

# cannot REASON [FIX] ends a check that cannot be made.
cannot() {
	warn '' '' "It could not be made: $1" "${2-}"
	exit 0
}

# report FINDINGS ends with the failures, because only the end of the output reaches noderoll.
report() {
	printf '%s\n' "$1" | grep '^WARN' || true
	printf '%s\n' "$1" | grep '^FAIL' || true
	printf 'FAILURES\t%s\n' "$(printf '%s\n' "$1" | grep -c '^FAIL')"
}
