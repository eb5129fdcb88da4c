# Two machines of four GPUs. Both numbers must match the launcher's.
trainer:
  accelerator: gpu
  devices: 4
  num_nodes: 2
  strategy: ddp
