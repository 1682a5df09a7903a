defaults:
  - submitit_slurm

gres: gpu:1
cpus_per_task: 4
mem_gb: 32
timeout_min: 240
