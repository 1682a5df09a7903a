# Watches val/loss, unless monitor is set.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
_partial_: true
name: plateau
factor: 0.1
patience: 10
