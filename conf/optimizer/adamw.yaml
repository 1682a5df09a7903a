# As adam. If neither the model nor this sets weight_decay, it is torch's 0.01.
_target_: torch.optim.AdamW
_partial_: true
name: adamw
betas: [0.9, 0.999]
eps: 1.0e-8
