# @package _global_
# Detectors on the files that benchmarks/adbench.py writes. Give them as data.path=a.npz,b.npz.
defaults:
  - override /data: files

data:
  normal: [0]
save_model: false
calibration:
  fraction: 0  # every detector trains on all the training rows
report:
  average_over: [data.path]

hydra:
  sweeper:
    params:
      model: consensus,pyod_knn_mean,pyod_knn,pyod_lof,pyod_iforest
