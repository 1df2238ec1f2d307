terraform {
  backend "local" {}
}

variable "servers" {
  type = number
}

module "app" {
  source  = "../../modules/app"
  name    = "api"
  servers = var.servers
}
