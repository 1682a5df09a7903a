# Any other argument of Lightning's Trainer works too, such as trainer.gradient_clip_val=1.
_target_: lightning.pytorch.Trainer
accelerator: auto  # auto, cpu, gpu, cuda or mps
precision: auto  # 32 on the CPU and mixed on a GPU; or 32, bf16, 16, 64
devices: 1  # per node; the model's batch_size counts the rows of all devices
num_nodes: 1
strategy: auto

# semae's own:
fast: true  # the CPU fast path, where it is known to give autograd's result
val_fraction: auto  # auto holds validation rows out only if something reads them
checkpoint_seconds: 60
workers: auto  # processes that share the seeds of one job
progress: true
