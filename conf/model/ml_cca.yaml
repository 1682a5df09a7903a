# Multi-label CCA. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.eigen_baselines.MultiLabelCCA
name: ml_cca
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
code: null
ridge: [0.1, 0.001, 1]
power: [0, 0.5, 1]
bandwidth: [0.25, 1]
