require_this_host
[ -z "$NODEROLL_PATH" ] || [ -e "$NODEROLL_PATH" ] || report absent
report present
