_target_: semae.novelty.regularizers.L1
name: l1
strength: 1.0e-6
