variable "name" {
  type = string
}

variable "network" {
  type    = string
  default = "shared"
}

variable "servers" {
  type    = number
  default = 1
}

module "tags" {
  source  = "../tags"
  service = var.name
}

resource "terraform_data" "server" {
  count = var.servers
  input = { network = var.network, tags = module.tags.tags }
}
