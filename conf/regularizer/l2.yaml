_target_: semae.novelty.regularizers.L2
name: l2
strength: 1.0e-6
