name: nothing
description: Stands in for the cache and setup actions under act, which cannot fetch them.
runs:
  using: composite
  steps:
    - shell: bash
      run: "true"
