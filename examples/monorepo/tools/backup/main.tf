# No entry in .plangate.yml covers this root module, so a change to it is `not-planned`.
resource "terraform_data" "schedule" {
  input = "nightly"
}
