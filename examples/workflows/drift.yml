name: plangate drift
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:
permissions: {}
concurrency: plangate-drift
jobs:
  drift:
    runs-on: ubuntu-latest
    permissions: {actions: read, contents: read, issues: write, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: opentofu/setup-opentofu@fc711fa910b93cba0f3fbecaafc9f42fd0c411cb # v2.0.0
      - uses: your-org/plangate@main
        with:
          command: drift
