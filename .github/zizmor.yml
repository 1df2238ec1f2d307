rules:
  secrets-outside-env:
    # The jobs that plan seal with the key, and must run without the production environment: see docs/security.md.
    ignore: ["plan.yml:19", "matrix.yml:49", "apply.yml:41"]
  unpinned-uses:
    config:
      policies:
        # The example workflows stand for a copy of this repository, whose commit cannot be known here.
        your-org/plangate: ref-pin
        "*": hash-pin
