engine: tofu
stacks:
  - dir: shared/*
  - dir: live/*
    each: envs/*.tfvars
    environment: "{each}"
    backend-config: ["path={each}.tfstate"]
    env: {AWS_PROFILE: "acme-{each}"}
  - {dir: legacy/mail, engine: terraform@1.5.7}
  - dir: edge/.terragrunt-stack/america
  - dir: edge/.terragrunt-stack/europe
environments:
  dev: {}
  stage: {after: [dev]}
  prod: {after: [stage]}
apply: {follow-ups: auto}
