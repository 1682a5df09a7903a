# An Optuna search on the validation AUC. Give data=... model=msenet (or another deep detector).
defaults:
  - override /hydra/sweeper: optuna

validate: true

hydra:
  sweeper:
    direction: maximize
    n_trials: 30
    n_jobs: 1
    study_name: ${sweep_folder:${hydra.runtime.choices.sweep}}
    storage: ${study_url:${hydra.sweep.dir}}
    params:
      model.lr: tag(log, interval(1e-5, 1e-2))
      regularizer.strength: tag(log, interval(1e-7, 1e-2))
