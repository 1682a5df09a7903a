# Symmetric PLS. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.eigen_baselines.PLS
name: pls
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
code: null
ridge: 1.0e-6
power: [0, 0.5]
