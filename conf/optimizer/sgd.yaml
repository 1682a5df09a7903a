# lr and weight_decay are the model's, unless they are set here.
_target_: torch.optim.SGD
_partial_: true
name: sgd
momentum: 0.9
