#!/bin/sh
# shellcheck source=/dev/null # The test puts testdata/paths.sh there.
. "$ROOT/world/paths.sh"
fake_api_answers || { echo "The connection to the server was refused" >&2 && exit 1; }
IFS='|' read -r version boot ready message <"$ROOT/world/node"
case $* in
*' annotate '*) for word; do :; done && echo "${word#*=}" >"$ROOT/world/annotation" ;;
*' get node '*cri-socket*) read -r socket <"$ROOT/world/annotation" && printf %s "$socket" ;;
*' get node '*kubeletVersion*) printf %s "$version|$boot|$ready|$message" ;;
*' get node '*) printf %s "$ready" ;;
*' get pods '*) fake_fault job-gone || echo pod ;;
*) echo "kubectl $*" >>"$ROOT/world/unexpected" && exit 1 ;;
esac
