# Over the whole training, unless T_max is set.
_target_: torch.optim.lr_scheduler.CosineAnnealingLR
_partial_: true
name: cosine
eta_min: 0
