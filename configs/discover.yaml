# lightning validate --config discover --model.name runs/finetune/model --out runs/discover
data:
  class_path: cudr.datamodules.discourse.CudrDataModule
  init_args:
    accuracy_pairs: 0 # the analysis measures accuracy on its own pairs
analysis:
  method: eap
