# lightning validate --config bridge --model.name HuggingFaceTB/SmolLM2-135M --out runs/bridge
data:
  class_path: cudr.datamodules.bridge.BridgeDataModule
  init_args:
    accuracy_pairs: 0
    controls: []
    frameworks: [grid]
    relations: [Reason, Result]
    # Models that were not fine-tuned cannot follow CuDR's instruction, so they get the bare text.
    template: "{arg1},"
    discovery_pairs: 64
    evaluation_pairs: 64
    repeats: 3
analysis:
  method: eap_ig
  explain: false
  sizes: [30, 200, 1000, 5000]
  transfer: all
  transfer_edges: 1000
