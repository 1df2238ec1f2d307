data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

module "app" {
  source  = "../../modules/app"
  name    = "shop"
  network = data.terraform_remote_state.network.outputs.range
}
