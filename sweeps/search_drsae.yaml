# An Optuna search on the cross-validated mAP. Give data=... model=drsae.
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
      model.alpha: tag(log, interval(1e-3, 1))
      model.beta: tag(log, interval(0.1, 10))
      model.sigma: tag(log, interval(1e-3, 10))
      model.mu: tag(log, interval(1e-3, 1))
