# The MSENet paper's Tables 4 to 9 on MUStARD, with the control.
defaults:
  - override /data: mustard

skip:
  - {model.name: baseline, regularizer.name: l1}
  - {model.name: baseline, regularizer.name: l2}
  - {model.name: mean_distance, regularizer.name: l1}
  - {model.name: mean_distance, regularizer.name: l2}
  - {model.name: mean_distance, regularizer.name: l1_star}

hydra:
  sweeper:
    params:
      model: mean_distance,baseline,msenet
      regularizer: none,l1,l2,l1_star
      seed: "[0,1,2,3,4,5,6,7,8,9]"
