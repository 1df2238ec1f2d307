name: download-artifact
description: Stands in for actions/download-artifact under act, which cannot fetch it. Downloads with the same library.
inputs:
  pattern:
    description: The start of the artifacts' names, and a star.
  path:
    description: Gets a folder for each artifact, or the files themselves when there is only one.
runs:
  using: node20
  main: download.mjs
