variable "release" {
  type = string
}

# This resource needs no provider. It only keeps a value in the state.
resource "terraform_data" "dns" {
  input = var.release
}
