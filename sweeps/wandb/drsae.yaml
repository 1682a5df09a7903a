# wandb sweep sweeps/wandb/drsae.yaml, then wandb agent with the id that it prints.
program: semae
method: bayes
run_cap: 30
metric:
  name: validation
  goal: maximize
parameters:
  model.alpha: {distribution: log_uniform_values, min: 1.0e-3, max: 1}
  model.beta: {distribution: log_uniform_values, min: 0.1, max: 10}
  model.sigma: {distribution: log_uniform_values, min: 1.0e-3, max: 10}
command:
  - ${env}
  - ${program}
  - train
  - data=digits
  - model=drsae
  - validate=true
  - logger=wandb
  - ${args_no_hyphens}
