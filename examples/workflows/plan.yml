name: plangate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  issue_comment:
permissions: {}
jobs:
  plan:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: {actions: read, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: opentofu/setup-opentofu@fc711fa910b93cba0f3fbecaafc9f42fd0c411cb # v2.0.0
      - uses: your-org/plangate@main
        with:
          key: ${{ secrets.PLANGATE_KEY }} # only needed to apply
          fail-on-block: false # the status blocks the merge, and an approval turns it green
  approve:
    if: >-
      github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/plangate') || contains(github.event.changes.body.from, '/plangate'))
    runs-on: ubuntu-latest
    concurrency: plangate-approve-${{ github.event.issue.number }}
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: your-org/plangate@main
