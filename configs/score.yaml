# lightning validate --config score --model.name M --data.path continuations.csv --out DIR
data:
  class_path: cudr.datamodules.scoring.ScoringDataModule
trainer:
  callbacks:
    - class_path: cudr.callbacks.score_writer.ScoreWriter
