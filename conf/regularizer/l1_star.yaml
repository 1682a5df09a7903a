_target_: semae.novelty.regularizers.L1Star
name: l1_star
strength: 1.0e-6
k: 2
