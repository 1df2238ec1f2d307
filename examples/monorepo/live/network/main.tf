terraform {
  backend "local" {}
}

variable "range" {
  type = string
}

resource "terraform_data" "network" {
  input = var.range
}

output "range" {
  value = terraform_data.network.input
}
