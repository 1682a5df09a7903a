defaults: [pyod]

detector: AutoEncoder
options: {batch_size: 16}
