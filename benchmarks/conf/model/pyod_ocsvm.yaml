defaults: [pyod]

detector: OCSVM
