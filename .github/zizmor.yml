rules:
  unpinned-uses:
    config:
      policies:
        # The example workflows stand for a copy of this repository, whose commit cannot be known here.
        your-org/plangate: ref-pin
        "*": hash-pin
