title: Discursive circuits in GPT-2 on the bundled corpus
models: [openai-community/gpt2]
stages:
  nsp:
    run: fit --config nsp
    options: {model.name: $model, trainer.enable_checkpointing: false}
  finetune:
    run: fit --config finetune
    options: {model.name: $nsp/model, trainer.enable_checkpointing: false}
  discover:
    run: validate --config discover
    options: {model.name: $finetune/model, data.repeats: 3}
