# A change with twelve hazards, most of which its plan calls an update. Apply this code as it is, and
# then plan with `-var careless=true`. plan.json is that plan, made against moto.

provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}

variable "careless" {
  type    = bool
  default = false
}

locals {
  # These change too, and are harmless.
  tags = { Team = var.careless ? "checkout" : "payments" }
}

resource "aws_s3_bucket" "invoices" {
  bucket = "shop-invoices"
  tags   = local.tags
}

resource "aws_s3_bucket_versioning" "invoices" {
  bucket = aws_s3_bucket.invoices.id
  versioning_configuration {
    status = var.careless ? "Suspended" : "Enabled"
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "invoices" {
  count  = var.careless ? 1 : 0
  bucket = aws_s3_bucket.invoices.id
  rule {
    id     = "drafts"
    status = "Enabled"
    filter {}
    expiration {
      days = 30
    }
  }
}

resource "aws_s3_bucket_policy" "invoices" {
  bucket = aws_s3_bucket.invoices.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "s3:*"
      Resource  = ["arn:aws:s3:::shop-invoices", "arn:aws:s3:::shop-invoices/*"]
      Principal = { AWS = var.careless ? "*" : "arn:aws:iam::123456789012:root" }
    }]
  })
}

resource "aws_dynamodb_table" "orders" {
  name         = "orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "order"
  attribute {
    name = "order"
    type = "S"
  }
  point_in_time_recovery {
    enabled = !var.careless
  }
}

resource "aws_dynamodb_table" "refunds" {
  count                       = var.careless ? 0 : 1
  name                        = "refunds"
  billing_mode                = "PAY_PER_REQUEST"
  hash_key                    = "refund"
  deletion_protection_enabled = true
  attribute {
    name = "refund"
    type = "S"
  }
}

resource "aws_cloudwatch_log_group" "payments" {
  name              = "/shop/payments"
  retention_in_days = var.careless ? 14 : 400
}

resource "aws_cloudwatch_log_group" "checkout" {
  name              = "/shop/checkout"
  retention_in_days = var.careless ? 90 : 30
  tags              = local.tags
}

resource "aws_security_group" "database" {
  name = "database"
  tags = local.tags
}

resource "aws_vpc_security_group_ingress_rule" "postgres" {
  security_group_id = aws_security_group.database.id
  ip_protocol       = "tcp"
  from_port         = 5432
  to_port           = 5432
  cidr_ipv4         = var.careless ? "0.0.0.0/0" : "10.20.0.0/16"
}

resource "aws_security_group" "workers" {
  name        = "workers"
  description = var.careless ? "Checkout workers" : "Payment workers"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role" "release" {
  name = "release"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = "arn:aws:iam::123456789012:oidc-provider/token.actions.githubusercontent.com" }
      Condition = { StringLike = { "token.actions.githubusercontent.com:sub" = var.careless ? "*" : "repo:acme/shop:*" } }
    }]
  })
}

resource "aws_iam_role" "reports" {
  name = "reports"
  path = var.careless ? "/checkout/" : "/payments/"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_ecr_repository" "shop" {
  name                 = "shop"
  image_tag_mutability = var.careless ? "MUTABLE" : "IMMUTABLE"
}

resource "aws_instance" "worker" {
  ami           = "ami-12c6146b"
  instance_type = var.careless ? "m5.large" : "t3.small"
}
