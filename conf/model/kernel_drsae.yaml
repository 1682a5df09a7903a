# Kernel encoders with calibrated class scores. Each modality chooses from the lists by leave-one-out.
_target_: semae.retrieval.kernel_drsae.KernelDRSAE
name: kernel_drsae
job: retrieval
rows: [root, unit, raw]
kernel: [laplace, gaussian]
sharpness: [2, 1, 4, 8]
ridge: [0.3, 0.1, 1]
sharing: 0.3  # the other modalities' part in an encoder's target
landmarks: 3000  # past this many rows, the kernel is approximated at a random sample
