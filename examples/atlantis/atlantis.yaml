version: 3
projects:
  - name: shop-staging
    dir: shop
    workflow: staging
    terraform_distribution: opentofu
    apply_requirements: [approved, mergeable]
  - name: shop-production
    dir: shop
    workflow: production
    terraform_distribution: opentofu
    apply_requirements: [approved, mergeable]
    depends_on: [shop-staging]
workflows:
  staging:
    plan:
      steps:
        - init: {extra_args: ["-backend-config=path=../../shop-staging.tfstate"]}
        - plan: {extra_args: ["-var-file=staging.tfvars"]}
  production:
    plan:
      steps:
        - init: {extra_args: ["-backend-config=path=../../shop-production.tfstate"]}
        - plan: {extra_args: ["-var-file=production.tfvars"]}
