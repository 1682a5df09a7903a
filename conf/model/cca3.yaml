# 3-view CCA. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.eigen_baselines.ThreeViewCCA
name: cca3
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
code: null
ridge: [0.1, 0.001, 1]
power: [2, 0, 4]
