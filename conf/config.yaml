defaults:
  - _self_
  # Each of these three may choose a default for the ones above it.
  - regularizer: none
  - model: consensus
  - data: digits
  - optional paper: ${data}_${model}
  - optimizer: adam
  - scheduler: none
  - trainer: default
  - callbacks: default
  - logger: csv
  - sweep: null
  - override hydra/job_logging: semae
  - override hydra/hydra_logging: semae

seed: 0  # or a list, for one job with several runs
out: runs
force: false  # run again even if the run is finished
save_model: true
validate: false  # measure on validation rows only, for a hyperparameter search
metrics: {}  # of torchmetrics: +metrics.f1=torchmetrics.classification.BinaryF1Score

calibration:
  false_alarm_rate: 0.05
  fraction: auto  # folds where the model is quick to refit, else 0.15; a number holds out that share of the rows
  contamination: 0  # the share of novelties that may hide among the normal training rows

# Combinations that a sweep leaves out, such as {model.name: kde, seed: 1}.
skip: []

report:
  enabled: true  # after a multirun
  average_over: []

hydra:
  output_subdir: null
  job:
    name: semae
    chdir: false
  run:
    dir: ${out}
  sweep:
    dir: ${out}/sweeps/${sweep_folder:${hydra.runtime.choices.sweep}}
    subdir: .
  callbacks:
    report:
      _target_: semae.experiments.sweep.SweepReport
  help:
    app_name: semae train
    template: |
      Usage: semae train [-m] [GROUP=OPTION ...] [KEY=VALUE ...]

      With -m, comma-separated values run every combination. --cfg job prints the settings.

      == Groups ==
      $APP_CONFIG_GROUPS
      == Settings ==
      $CONFIG
