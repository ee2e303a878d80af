#!/usr/bin/env bash
set -euo pipefail
: "${4:?usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [ARGUMENTS]}"

exec "$(dirname "$0")/slurm_launch.sh" "$1" "$2" train "$3" --work-dir "$4" "${@:5}"
