# The default retriever without labels. Lists are chosen from on held-out training rows; under 40 rows, the first.
_target_: semae.retrieval.kernel_cca.KernelCCA
name: kernel_cca
job: retrieval
# For each modality:
rows: [root, raw, standard]
sharpness: [0.5, 0.15, 1.5]
# For each pair of modalities:
ridge: [1.0e-3, 3.0e-4, 1.0e-4, 3.0e-5, 1.0e-5, 3.0e-3, 1.0e-2]
power: [2, 1, 4, 8]  # directions are weighted by their correlation to this power
temperature: [1, 0.5, 0]  # of the penalty on rows that are near to everything; 0 for none
blend: [0.8, 1, 0.6, 0.4, 0.2, 0]  # the share of the features' own cosine, where they share a space
code: 256  # at most
components: 768
landmarks: 2000  # past this many rows, the kernel is approximated at a random sample
