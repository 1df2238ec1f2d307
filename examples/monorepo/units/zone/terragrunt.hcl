terraform {
  source = "${get_repo_root()}/modules//zone"
}

remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/edge/${basename(get_terragrunt_dir())}.tfstate" }
}

inputs = { hosts = values.hosts }
