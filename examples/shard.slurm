#!/usr/bin/env bash
# Runs one part of `tok shard` in each element of a job array: sbatch examples/shard.slurm CORPUS VOCAB OUT
# Submit it again, with any size of array, to finish what failed. OUT must be on a shared file system.
#SBATCH --job-name=tok-shard
#SBATCH --array=0-63
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --time=2:00:00
#SBATCH --requeue
set -euo pipefail
tok shard "$1" --vocab "$2" --out "$3" \
  --part "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
