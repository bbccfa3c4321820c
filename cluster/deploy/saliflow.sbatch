#!/usr/bin/env bash
# One saliflow command on a cluster that lives as long as the job, with certificates made for it.
# Submit it from a folder that all nodes share, with saliflow and saliflow-cluster on the PATH:
#   sbatch --ntasks 64 saliflow.sbatch run /shared/footage -o /shared/out
#SBATCH --job-name=saliflow
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
set -euo pipefail

keys=$(mktemp -d "$PWD/.saliflow-keys-XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; rm -r "$keys"' EXIT
saliflow-cluster keys "$keys"

address=tls://$(hostname):$((20000 + SLURM_JOB_ID % 10000))
saliflow-cluster scheduler "$keys" --port "${address##*:}" &
srun saliflow-cluster workers "$keys" "$address" 1 &
saliflow-cluster client "$keys" saliflow "$@" --scheduler "$address"
