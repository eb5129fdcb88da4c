# lightning fit --config masks --model.name runs/finetune/model --out runs/masks
trainer:
  log_every_n_steps: 10
data:
  class_path: cudr.datamodules.discourse.CudrDataModule
  init_args:
    accuracy_pairs: 0
    controls: []
    discovery_pairs: 128
    repeats: 1
analysis:
  method: learned
