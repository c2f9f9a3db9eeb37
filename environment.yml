# From the checkout: conda env create -f environment.yml (or mamba, or micromamba).
# conda-forge supplies Python; the dependencies are listed once, in pyproject.toml.
name: gfdnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11 # the newest for which DGL has a wheel
  - pip
  - pip:
      - torch==2.13.0
      - --editable .[dev]
