#!/bin/sh
# The real program of this name, except once: when its command line matches the pattern in
# /etc/pause-before or /etc/pause-after, it waits there for as long as /run/paused exists.
line="${0##*/} $*"
pause() {
	if [ -f "/etc/pause-$1" ] && echo "$line" | grep -qEf "/etc/pause-$1"; then
		rm "/etc/pause-$1"
		touch /run/paused
		while [ -e /run/paused ]; do sleep 0.2; done
	fi
}
pause before
"/usr/bin/${0##*/}" "$@" || exit
pause after
