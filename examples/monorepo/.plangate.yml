discover: true
stacks:
  - dir: live/shop
    depends-on: [live/network]
  - name: api-stage
    dir: live/api
    environment: stage
    var-files: [stage.tfvars]
    backend-config: [path=stage.tfstate]
  - name: api-prod
    dir: live/api
    environment: prod
    var-files: [prod.tfvars]
    backend-config: [path=prod.tfstate]
