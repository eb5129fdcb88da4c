# Two processes on the CPU.
trainer:
  accelerator: cpu
  devices: 2
  strategy: ddp
