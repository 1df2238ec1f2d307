# What plangate knows about the GitHub provider. docs/harm.md describes the format.

holds-data: [github_repository]

remains:
  - types: [github_repository]
    was: {archive_on_destroy: true}
    say: it is archived, and not deleted
    example: {archive_on_destroy: true}

  - types: [github_repository]
    was: {archive_on_destroy: {not: true}}
    say: usually recoverable for 90 days
    example: {archive_on_destroy: false}

hazards:
  - rule: access-opened
    types: [github_repository]
    attribute: visibility
    direction: {becomes: public}
    consequence: The code and its whole history are published.
    fix: Keep it private, or check the history for secrets first.
    source: The provider's documentation of the resource
    trips: [private, public]
    passes: [(absent), public]

  - rule: access-opened
    types: [github_repository]
    attribute: private
    direction: {becomes: false}
    where: {visibility: [private, (empty), (unknown)]}
    was: {private: true}
    consequence: The code and its whole history are published.
    fix: Keep it private, or check the history for secrets first.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: data-loss
    types: [github_repository]
    attribute: visibility
    direction: {leaves: public}
    consequence: The stars and watchers are erased, and public forks are split off.
    fix: Archive the repository instead, if it only has to stop changing.
    source: The provider's documentation of the resource
    trips: [public, private]
    passes: [private, internal]

  - rule: downtime
    types: [github_repository]
    attribute: archived
    direction: {becomes: true}
    consequence: The repository becomes read-only.
    fix: Check first that nothing still pushes to it.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [github_repository]
    attribute: archive_on_destroy
    direction: {leaves: true}
    consequence: A later destroy will delete the repository, where today it would archive it.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [github_repository]
    attribute: vulnerability_alerts
    direction: {becomes: false}
    was: {vulnerability_alerts: true}
    consequence: Alerts about vulnerable dependencies stop.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [github_repository]
    attribute: [security_and_analysis.secret_scanning.status, security_and_analysis.secret_scanning_push_protection.status]
    direction: {leaves: enabled}
    consequence: Secrets in commits are no longer found or refused.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [enabled, disabled]
    passes: [disabled, enabled]

  - rule: protection-removed
    types: [github_branch_protection]
    attribute: [allows_force_pushes, allows_deletions]
    direction: {becomes: true}
    consequence: The branch's history can now be rewritten or deleted.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [github_branch_protection, github_branch_protection_v3]
    attribute:
      [enforce_admins, require_signed_commits, required_pull_request_reviews.require_code_owner_reviews,
       required_pull_request_reviews.dismiss_stale_reviews]
    direction: {leaves: true}
    consequence: Changes can reach the branch with fewer checks.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [github_branch_protection, github_branch_protection_v3]
    attribute: [required_pull_request_reviews, required_status_checks]
    direction: {leaves: (set)}
    consequence: Changes can reach the branch without this check.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: protection-removed
    types: [github_branch_protection, github_branch_protection_v3]
    attribute: required_pull_request_reviews.required_approving_review_count
    direction: falls
    consequence: A pull request needs fewer approvals.
    fix: Keep the old number.
    source: The provider's documentation of the resource
    trips: [2, 1]
    passes: [1, 2]

  - rule: protection-removed
    types: [github_repository_ruleset, github_organization_ruleset]
    attribute: enforcement
    direction: {leaves: active}
    consequence: None of the rules is enforced any more.
    fix: Keep the ruleset `active`.
    source: The provider's documentation of the resource
    trips: [active, disabled]
    passes: [disabled, active]

  - rule: protection-removed
    types: [github_repository_ruleset, github_organization_ruleset]
    attribute: [rules.deletion, rules.non_fast_forward, rules.required_signatures]
    direction: {leaves: true}
    consequence: The branch can now be deleted, rewritten or given unsigned commits.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [github_repository_ruleset, github_organization_ruleset]
    attribute: [rules.pull_request, rules.required_status_checks]
    direction: {leaves: (set)}
    consequence: Changes can reach the branch without this check.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: protection-removed
    types: [github_repository_ruleset, github_organization_ruleset]
    attribute: rules.pull_request.required_approving_review_count
    direction: falls
    consequence: A pull request needs fewer approvals.
    fix: Keep the old number.
    source: The provider's documentation of the resource
    trips: [2, 1]
    passes: [1, 2]

  - rule: protection-removed
    types: [github_repository_environment]
    attribute: [reviewers, deployment_branch_policy]
    direction: {leaves: (set)}
    consequence: Deployments can use the environment's secrets without this check.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: access-opened
    types: [github_actions_runner_group]
    attribute: allows_public_repositories
    direction: {becomes: true}
    consequence: A pull request from anyone can run code on the group's runners.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [github_organization_settings]
    attribute: default_repository_permission
    direction: {becomes: [write, admin]}
    consequence: Every member can push to every repository.
    fix: Grant access through teams.
    source: The provider's documentation of the resource
    trips: [read, write]
    passes: [write, read]

  - rule: access-opened
    types: [github_actions_organization_secret, github_dependabot_organization_secret]
    attribute: visibility
    direction: {becomes: all}
    consequence: Every repository of the organization can read the secret, public ones too.
    fix: Keep the visibility `selected`.
    source: The provider's documentation of the resource
    trips: [selected, all]
    passes: [all, selected]

  - rule: takes-over
    types: [github_repository_collaborators]
    actions: [create]
    belongs-to: {repository: github_repository.name}
    attribute: repository
    direction: {is: (set)}
    consequence: Every collaborator and team that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [github_team_members]
    actions: [create]
    attribute: [team_id, team_slug]
    direction: {is: (set)}
    consequence: Every member who is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [github_issue_labels]
    actions: [create]
    belongs-to: {repository: github_repository.name}
    attribute: repository
    direction: {is: (set)}
    consequence: Every label that is not listed is deleted.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: apply-will-fail
    types: [github_repository, github_team]
    actions: [replace]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]
