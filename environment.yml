# From the checkout: conda env create -f environment.yml && conda activate memory-course
# Not for Windows, where conda has no Redis: the README gives the commands for it.
name: memory-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - postgresql=18
  - pgvector
  - redis-server=8.8
  - mysql-server=9.5 # 9.6 dropped MD5, which the saver needs
  - mongodb=8.3
  - pip
  - pip:
      - -e .[backends,deepagents,png]
