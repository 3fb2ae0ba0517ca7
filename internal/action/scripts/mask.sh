# mask END FILE... copies its input up to the text END, with *** for each line of the files.
# Lines under four characters are left, or a brace in a file would mask every brace.
mask() (
	end=$1
	shift
	lines=$(for file; do cat "$file" && echo; done | tr -d '\r\000' | sed 's/^[[:space:]]*//; s/[[:space:]]*$//' |
		awk 'length >= 4 { print length, $0 }' | sort -rn | cut -d' ' -f2-)
	# The longest come first, so that one secret inside another does not leave the rest of that in view.
	set -f
	IFS='
'
	# shellcheck disable=SC2086 # One word for each line is the point.
	set -- $lines
	while IFS= read -r line; do
		text=${line%"$end"}
		for secret; do
			masked=
			while case $text in *"$secret"*) true ;; *) false ;; esac do
				masked="$masked${text%%"$secret"*}***" text=${text#*"$secret"}
			done
			text=$masked$text
		done
		[ "$line" = "$end" ] || printf '%s\n' "$text"
		case $line in *"$end") break ;; esac
	done
)

