# Fused where torch can. lr and weight_decay are the model's, unless they are set here.
_target_: torch.optim.Adam
_partial_: true
name: adam
betas: [0.9, 0.999]
eps: 1.0e-8
