Import:
  - configs/camlq/metafile.yml
