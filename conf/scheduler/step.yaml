_target_: torch.optim.lr_scheduler.StepLR
_partial_: true
name: step
step_size: 20
gamma: 0.1
