#!/usr/bin/env bash
# slurm_launch.sh PARTITION JOB_NAME COMMAND [ARGUMENTS]: runs an mmhoi command under srun.
# GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS mean what they do in mmdet.
set -euo pipefail

gpus=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
# shellcheck disable=SC2086  # SRUN_ARGS holds several words
exec srun --partition="$1" --job-name="$2" \
    --gres="gpu:$per_node" --ntasks="$gpus" --ntasks-per-node="$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 ${SRUN_ARGS:-} \
    "${PYTHON:-python}" -u -m mmhoi "${@:3}" --launcher slurm
