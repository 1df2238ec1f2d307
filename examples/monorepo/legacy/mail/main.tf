resource "terraform_data" "relay" {
  input = "smtp.example.com"
}
