unit "europe" {
  source = "../units/zone"
  path   = "europe"
  values = { hosts = ["eu"] }
}

unit "america" {
  source = "../units/zone"
  path   = "america"
  values = { hosts = ["us", "ca"] }
}
