#!/bin/sh
# Splits a job over the tasks of a Slurm array:
#
#   sbatch --array=0-99 deploy/slurm.sbatch CONFIG [ARGS...]
#
# ARGS are those of 'pipeline run'. Options before the script, such as --gpus=1 or --time, override
# those below. FRAMEPIPE names the program if it is not on the PATH.
#
#SBATCH --job-name=framepipe
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --requeue
#SBATCH --open-mode=append

# With exec, Slurm's signals reach the runner, and its exit status is the task's.
exec "${FRAMEPIPE:-pipeline}" run --shard auto "$@"
