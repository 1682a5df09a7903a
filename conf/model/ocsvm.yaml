# One-class SVM. gamma is one value, or a list to search: here 2^-10 to 2^-1.
_target_: semae.novelty.kernel_models.OCSVM
name: ocsvm
job: novelty
nu: 0.1
holdout: 0.1
gamma: [0.0009765625, 0.001953125, 0.00390625, 0.0078125, 0.015625, 0.03125, 0.0625, 0.125, 0.25, 0.5]
