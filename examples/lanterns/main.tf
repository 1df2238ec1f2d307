# Needs no provider and no cloud account: terraform_data lives only in the state.

variable "names" {
  type    = list(string)
  default = ["red", "green", "blue"]
}

variable "gate" {
  type    = number
  default = 1
}

resource "terraform_data" "by_count" {
  count = length(var.names)
  input = var.names[count.index]
}

resource "terraform_data" "by_name" {
  for_each = toset(var.names)
  input    = each.key
}

resource "terraform_data" "gate" {
  input            = "open"
  triggers_replace = var.gate
}
