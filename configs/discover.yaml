# lightning validate --config discover --model.name runs/finetune/model --out runs/discover
data:
  class_path: cudr.datamodules.discourse.CudrDataModule
  init_args:
    accuracy_pairs: 0 # the fine-tuning run has measured it
    controls: []
    discovery_pairs: 96
    repeats: 1
analysis:
  sizes: [200, 1.5%]
