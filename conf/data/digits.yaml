# scikit-learn's digits as three views: top, bottom and profile.
_target_: semae.data.sources.digits.Digits
name: digits
modalities: null
split_seed: 0
task: new_class  # one_class, new_class or mismatch
normal: null  # classes; null draws them by split_seed
test_fraction: 0.3
