# lightning validate --config pairs --model.name openai-community/gpt2 --data.path pairs.csv --out runs/pairs
# With `fit`, the model is first fine-tuned on the pairs that are not held out.
trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
  log_every_n_steps: 10
data:
  class_path: cudr.datamodules.pairs.PairsDataModule
analysis:
  sizes: [1, 10, 50, 200, 1000, 100%]
  every_n_epochs: 3
