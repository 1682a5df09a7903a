# The MSENet paper's comparison from raw clips. data.path is a table with the columns video, text and label.
defaults:
  - override /data: files
  - override /paper: mustard_${model}

data:
  encoders: mustard
  normal: [1]  # sarcastic

hydra:
  sweeper:
    params:
      data.modalities: "[text,video_frames,video_sound],[text],[video_frames],[video_sound]"
      model: mean_distance,ocsvm,kde,dae,deep_svdd,msenet
      data.split_seed: range(5)
