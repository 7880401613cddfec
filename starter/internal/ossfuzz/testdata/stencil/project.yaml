homepage: https://stencil.example
language: c
main_repo: https://git.example/stencil
sanitizers:
  - address
  - memory:
      experimental: True
