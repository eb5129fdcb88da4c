# lightning fit --config nsp --model.name openai-community/gpt2 --out runs/nsp
trainer:
  max_epochs: 1
  gradient_clip_val: 1.0
  log_every_n_steps: 10
data:
  class_path: cudr.datamodules.discourse.NspDataModule
  init_args:
    steps_per_epoch: 80
    twin_share: 0
    accuracy_pairs: 256
