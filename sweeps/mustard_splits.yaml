# The comparison on ten random splits of MUStARD, which vary far more than seeds do.
defaults:
  - override /data: mustard

hydra:
  sweeper:
    params:
      model: mean_distance,ocsvm,kde,dae,deep_svdd,msenet,consensus
      data.split_seed: range(10)
