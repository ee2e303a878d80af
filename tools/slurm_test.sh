#!/usr/bin/env bash
set -euo pipefail
: "${4:?usage: slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [ARGUMENTS]}"

exec "$(dirname "$0")/slurm_launch.sh" "$1" "$2" test "${@:3}"
