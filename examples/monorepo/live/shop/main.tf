terraform {
  backend "local" {}
}

variable "environment" {
  type = string
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/${var.environment}.tfstate" }
}

module "app" {
  source  = "../../modules/app"
  name    = "shop"
  network = data.terraform_remote_state.network.outputs.range
}
