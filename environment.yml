# From the checkout: conda env create -f environment.yml (or mamba, or micromamba).
# Then activate it, and add DGL with: gfdnb install-dgl
#
# conda-forge supplies Python; the dependencies are listed once, in pyproject.toml. On Linux, torch
# brings about 3 GB of CUDA libraries. docs/running.md has the CPU-only install.
name: gfdnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - --editable .[dev]
