# Every GPU of one machine. Also under torchrun and srun.
trainer:
  accelerator: gpu
  devices: auto
  strategy: ddp
