# A constant rate, and a tenth of it in the model's fine_tune_epochs.
name: none
