title: Implicit causality in German, with a small model
language: de
models: [ibm-granite/granite-4.0-350m]
stages:
  generate:
    each_model: true
    run: validate --config generate
    options: {model.name: $model, data.language: de, data.name_pairs: 2}
  annotate:
    each_model: true
    run: annotate $generate/continuations.csv
    options: {language: de, out: $here/annotated.csv}
  analyze:
    run: analyze $annotate/annotated.csv
