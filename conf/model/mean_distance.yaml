# The control: squared distance to the training mean.
_target_: semae.novelty.mean_distance.MeanDistance
name: mean_distance
job: novelty
