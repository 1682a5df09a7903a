# @package _global_
# semae's deep detectors on one split, since each takes minutes on the widest set.
defaults:
  - quality

hydra:
  sweeper:
    params:
      data.split_seed: 0
      model: consensus,dae,deep_svdd,baseline,msenet
