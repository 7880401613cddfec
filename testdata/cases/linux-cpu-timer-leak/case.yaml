repo: src
kernel:
  base: defconfig
  config: kernel.config
  reproducer: repro.c
  memory: 1024
  vms: 1
  duration: 5s
