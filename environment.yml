name: soesn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - cloudpickle>=3
  - filelock>=3.12
  - ipykernel>=6.29
  - joblib>=1.4
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.16
  - matplotlib-base>=3.8
  - numba>=0.60
  - numpy>=1.26
  - optuna>=4.8
  - pandas>=2.2
  - papermill>=2.6
  - pip
  - platformdirs>=4
  - pooch>=1.8
  - pytorch-cpu>=2.4
  - safetensors>=0.4
  - scikit-learn>=1.6
  - scipy>=1.12
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip:
      - cmaes>=0.12
      - -e .
