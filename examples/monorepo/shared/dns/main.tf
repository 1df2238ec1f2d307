module "zone" {
  source = "../../modules/zone"
  hosts  = compact(split("\n", file("${path.module}/../../data/hosts.txt")))
}
