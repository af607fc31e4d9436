name: shapematch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu>=2.4
  - pip
  - pip:
      - .[viewer,sdp,cluster]
