# @package _global_
# Detectors on three tasks and five splits. Give the files as data.path=a.mat,b.mat.
defaults:
  - override /data: files

save_model: false
calibration:
  fraction: 0  # every detector trains on all the training rows
report:
  average_over: [data.path]

hydra:
  sweeper:
    params:
      data.task: one_class,new_class,mismatch
      data.split_seed: range(5)
      model: consensus,mean_distance,pyod_knn_unit,pyod_multimodal_unit,pyod_autoencoder,pyod_lof,pyod_knn,pyod_ocsvm,pyod_iforest,ocsvm,kde
