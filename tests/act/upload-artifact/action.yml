name: upload-artifact
description: Stands in for actions/upload-artifact under act, which cannot fetch it. Uploads with the same library.
inputs:
  name:
    description: The artifact's name.
  path:
    description: A folder whose files are uploaded.
  if-no-files-found:
    description: Finding nothing is an error, unless this is `ignore`.
  overwrite:
    description: Whether the run's artifact of that name is deleted first.
  retention-days:
    description: Ignored.
runs:
  using: node20
  main: upload.mjs
