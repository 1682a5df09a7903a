_target_: semae.novelty.regularizers.none
name: none
strength: 0  # has no effect; it lets one override serve a sweep over regularizers
