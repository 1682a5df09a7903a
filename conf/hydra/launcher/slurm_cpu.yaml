defaults:
  - submitit_slurm

cpus_per_task: 4
mem_gb: 16
timeout_min: 240
