# lightning validate --config pairs --model.name openai-community/gpt2 --data.path pairs.csv --out runs/pairs
data:
  class_path: cudr.datamodules.pairs.PairsDataModule
analysis:
  sizes: [1, 10, 50, 200, 1000, 100%]
