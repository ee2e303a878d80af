#!/usr/bin/env bash
set -euo pipefail
: "${3:?usage: dist_test.sh CONFIG CHECKPOINT N_PROCESSES [ARGUMENTS]}"

exec "$(dirname "$0")/launch.sh" "$3" test "$1" "$2" "${@:4}"
