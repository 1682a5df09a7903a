# GMLDA. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.eigen_baselines.GMLDA
name: gmlda
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
code: null
ridge: [0.1, 0.001, 1]
power: [0, 0.5, 1]
coupling: [10, 1, 100]
