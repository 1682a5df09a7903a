# The command sets up logging itself.
version: 1
incremental: true
root: null
