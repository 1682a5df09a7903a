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
regularizer:
  _target_: semae.novelty.regularizers.none
  name: none
  strength: 0
model:
  _target_: semae.novelty.kernel_models.KDE
  name: kde
  job: novelty
  n_folds: 5
  bandwidth:
  - 0.0441942
  - 0.0625
  - 0.0883883
  - 0.125
  - 0.176777
  - 0.25
  - 0.353553
  - 0.5
  - 0.707107
  - 1
  - 1.41421
  - 2
  - 2.82843
  - 4
  - 5.65685
  - 8
  - 11.3137
  - 16
  - 22.6274
  - 32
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
