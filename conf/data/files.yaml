# Your own file or folder. docs/files.md describes the layouts.
_target_: semae.data.sources.files.Files
name: files
modalities: null
split_seed: 0
path: null
task: null  # one_class, new_class or mismatch
normal: null  # the normal classes, or all
test_fraction: 0.3
# For files that do not explain themselves:
label: null
id: null
group: null
split: null
ignore: null  # names or patterns
types: null  # {column: number, category, boolean, time, vector, text, image, audio, video, or a time's format}
sheet: null
encoders: null  # for text and media: {modality or kind: a hub model or a folder}, or the preset mustard
samples: null  # rows or columns
columns: null  # for one table: {modality: [names or patterns]}
