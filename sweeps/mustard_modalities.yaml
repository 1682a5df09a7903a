# Every subset of MUStARD's modalities.
defaults:
  - override /data: mustard

hydra:
  sweeper:
    params:
      data.modalities: "[text],[video],[audio],[text,video],[text,audio],[video,audio],[text,video,audio]"
      model: mean_distance,msenet
      seed: "[0,1,2,3,4,5,6,7,8,9]"
