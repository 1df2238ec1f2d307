terraform {
  # The states are files beside the repository, so that the example needs no cloud account.
  backend "local" {}
}

variable "servers" {
  type = number
}

resource "terraform_data" "server" {
  count = var.servers
  input = "shop-${count.index}"
}
