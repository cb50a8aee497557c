#!/bin/bash
#SBATCH --nodes=4 --ntasks-per-node=1 --gpus-per-node=8

runs=gpuwhy-runs/$SLURM_JOB_ID  # on storage that every node shares
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)

trap : TERM  # outlive the time limit and scancel, to report in the grace period that follows

srun gpuwhy run -o "$runs" -- \
  torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 8 \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$head:29500" train.py
status=$?

gpuwhy report "$runs"
exit "$status"
