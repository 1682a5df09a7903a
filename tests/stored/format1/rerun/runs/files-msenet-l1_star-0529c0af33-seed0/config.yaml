seed: 0
out: runs
force: false
save_model: true
validate: false
calibration:
  false_alarm_rate: 0.05
  fraction: 0.15
skip: []
report:
  enabled: false
  average_over: []
regularizer: &id001
  _target_: semae.novelty.regularizers.L1Star
  name: l1_star
  strength: 1.0e-06
  k: 2
model:
  _target_: semae.novelty.neural.MSENet
  name: msenet
  job: novelty
  code: 8
  semantic: true
  epochs: 3
  fine_tune_epochs: 0
  lr: 0.001
  batch_size: 64
  weight_decay: 0
  regularizer: *id001
data:
  _target_: semae.data.sources.files.Files
  name: files
  modalities: null
  split_seed: 0
  path: generated.npz
  task: new_class
  normal: null
  test_fraction: 0.3
  label: null
  id: null
  group: null
  samples: null
  columns: null
trainer:
  accelerator: auto
  precision: auto
  fast: true
  checkpoint_seconds: 60
  workers: auto
  progress: true
callbacks:
  auc:
    _target_: semae.training.callbacks.AUC
    every_n_epochs: 1
  sparsity:
    _target_: semae.training.callbacks.Sparsity
    times_per_run: 10
logger:
  name: csv
