require_wanted
[ -z "$NODEROLL_PATH" ] || [ -e "$NODEROLL_PATH" ] || report absent
report present
