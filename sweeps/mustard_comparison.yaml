# The MSENet paper's Table 3 on MUStARD, with the control.
defaults:
  - override /data: mustard

hydra:
  sweeper:
    params:
      model: mean_distance,ocsvm,kde,dae,deep_svdd,msenet
      seed: "[0,1,2,3,4,5,6,7,8,9]"
