# In place of plan.yml, for more stacks than one job should plan.
name: plangate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  issue_comment:
permissions: {}
jobs:
  stacks:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: {contents: read, statuses: write}
    outputs:
      matrix: ${{ steps.stacks.outputs.matrix }}
      shards: ${{ steps.stacks.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: your-org/plangate@main
        id: stacks
        with:
          command: stacks
  plan:
    name: plan ${{ matrix.shard }} ${{ matrix.environment }}
    needs: stacks
    if: needs.stacks.outputs.shards > 0
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.stacks.outputs.matrix) }}
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: opentofu/setup-opentofu@fc711fa910b93cba0f3fbecaafc9f42fd0c411cb # v2.0.0
        if: matrix.engine != 'terraform'
        with:
          tofu_version: ${{ matrix.engine-version || 'latest' }}
      - uses: hashicorp/setup-terraform@5e8dbf3c6d9deaf4193ca7a8fb23f2ac83bb6c85 # v4.0.0
        if: matrix.engine == 'terraform'
        with:
          terraform_version: ${{ matrix.engine-version || 'latest' }}
      # Log in here with the read-only role for matrix.environment, and install Terragrunt if matrix.terragrunt.
      - uses: your-org/plangate@main
        with:
          shard: ${{ matrix.shard }}
          stacks: ${{ matrix.stacks }}
          key: ${{ secrets.PLANGATE_KEY }}
  publish:
    needs: [stacks, plan]
    if: always() && github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: {actions: read, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: your-org/plangate@main
        with:
          command: publish
          results: ${{ needs.stacks.result }} ${{ needs.plan.result }}
          fail-on-block: false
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
