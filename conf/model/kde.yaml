# Gaussian KDE. bandwidth is one value, or a list to search: here 2^-4.5 to 2^5.
_target_: semae.novelty.kernel_models.KDE
name: kde
job: novelty
n_folds: 5
bandwidth: [0.0441942, 0.0625, 0.0883883, 0.125, 0.176777, 0.25, 0.353553, 0.5, 0.707107, 1,
            1.41421, 2, 2.82843, 4, 5.65685, 8, 11.3137, 16, 22.6274, 32]
