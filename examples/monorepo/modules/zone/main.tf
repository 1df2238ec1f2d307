variable "hosts" {
  type = set(string)
}

resource "terraform_data" "record" {
  for_each = var.hosts
  input    = "${each.key}.example.com"
}
