name: plangate apply
on:
  push:
    branches: [main]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      fingerprint:
        description: Leave empty to plan the default branch. Then run again with that plan's fingerprint to apply it.
permissions: {}
jobs:
  apply:
    if: >-
      github.event_name == 'push' || github.event.inputs.fingerprint ||
      (github.event.issue.pull_request.merged_at && startsWith(github.event.comment.body, '/plangate apply'))
    runs-on: ubuntu-latest
    environment: production # holds the credentials that can write; limit it to the default branch
    permissions: {actions: read, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: opentofu/setup-opentofu@fc711fa910b93cba0f3fbecaafc9f42fd0c411cb # v2.0.0
      - uses: your-org/plangate@main
        with:
          command: apply
          key: ${{ secrets.PLANGATE_KEY }}
  recovery-plan:
    if: >-
      (github.event_name == 'workflow_dispatch' && !github.event.inputs.fingerprint) ||
      (github.event.issue.pull_request.merged_at && startsWith(github.event.comment.body, '/plangate plan'))
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: opentofu/setup-opentofu@fc711fa910b93cba0f3fbecaafc9f42fd0c411cb # v2.0.0
      - uses: your-org/plangate@main
        with:
          command: plan
          key: ${{ secrets.PLANGATE_KEY }}
          fail-on-block: false
