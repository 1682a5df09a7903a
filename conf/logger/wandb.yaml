# Weights & Biases.
_target_: semae.experiments.wandb_logger.WandbLogger
project: semae
entity: null
group: null  # null: the name of the sweep
tags: []
include_row_data: false  # true also uploads the test rows' ids, labels and explanations, which quote cells
