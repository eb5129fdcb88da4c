title: Discursive circuits across frameworks
models: [openai-community/gpt2-medium]
stages:
  corpus:
    run: corpus build $corpora
    options: {out: $here/corpus.jsonl}
  nsp:
    run: fit --config nsp
    options: {model.name: $model, trainer.enable_checkpointing: false}
  finetune:
    run: fit --config finetune
    options:
      model.name: $nsp/model
      data.extra_path: $corpus/corpus.jsonl
      data.curriculum_steps: 60
      trainer.max_epochs: 7
      trainer.check_val_every_n_epoch: 7
      trainer.enable_checkpointing: false
  discover: # the paper's method
    run: validate --config replication
    options:
      model.name: $finetune/model
      data.extra_path: $corpus/corpus.jsonl
      data.controls: [ioi, antonymy, synonymy, negation, coreference, modality]
      data.bias_probe: true
      analysis.sizes: [10, 30, 0.2%, 200, 1000]
      analysis.hierarchy: true
      analysis.transfer: source
  masks: # the default method
    run: validate --config discover
    options:
      model.name: $finetune/model
      data.extra_path: $corpus/corpus.jsonl
      data.repeats: 2
      analysis.sizes: [30, 0.2%, 200, 500, 1000]
      analysis.hierarchy: true
      analysis.transfer: source
