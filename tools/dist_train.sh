#!/usr/bin/env bash
set -euo pipefail
: "${2:?usage: dist_train.sh CONFIG N_PROCESSES [ARGUMENTS]}"

exec "$(dirname "$0")/launch.sh" "$2" train "$1" "${@:3}"
