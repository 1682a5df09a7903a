# LGCFL, reconstructed. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.ridge_baselines.LGCFL
name: lgcfl
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
sparsity: [1, 0.1, 3, 10]
rounds: 10
