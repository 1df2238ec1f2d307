"""A made-up stack of 60 AWS resources, and a change that creates, updates, replaces and destroys some."""

import json
from pathlib import Path

CODE = """provider "aws" {
  region                      = "eu-west-1"
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}

variable "teams" {
  type = map(object({ number = number, revision = number, key = string }))
}

resource "aws_vpc" "main" {
  cidr_block = "10.8.0.0/16"
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_ecr_repository" "images" {
  name = "images"
}

resource "aws_subnet" "team" {
  for_each   = var.teams
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, each.value.number)
}

resource "aws_security_group" "team" {
  for_each = var.teams
  name     = each.key
  vpc_id   = aws_vpc.main.id
  ingress {
    protocol    = "tcp"
    from_port   = 8000
    to_port     = 8000 + each.value.revision
    cidr_blocks = [aws_subnet.team[each.key].cidr_block]
  }
}

resource "aws_s3_bucket" "files" {
  for_each = var.teams
  bucket   = "files-of-${each.key}"
}

resource "aws_dynamodb_table" "records" {
  for_each       = var.teams
  name           = each.key
  hash_key       = each.value.key
  read_capacity  = 5
  write_capacity = 5
  attribute {
    name = each.value.key
    type = "N"
  }
}

resource "aws_iam_role" "team" {
  for_each = var.teams
  name     = each.key
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "records" {
  for_each = var.teams
  name     = "records"
  role     = aws_iam_role.team[each.key].name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "dynamodb:Query", Resource = aws_dynamodb_table.records[each.key].arn }]
  })
}

resource "aws_cloudwatch_log_group" "team" {
  for_each          = var.teams
  name              = "/teams/${each.key}"
  retention_in_days = 30 * each.value.revision
}

resource "aws_ssm_parameter" "password" {
  for_each = var.teams
  name     = "/teams/${each.key}/password"
  type     = "SecureString"
  value    = "FAKE_secret_${each.value.number}_${each.value.revision}"
}
"""


def write(folder: Path) -> Path:
    """Fills `before` and `after` in the folder."""
    before = {f"team{number}": {"number": number, "revision": 1, "key": "id"} for number in range(7)}
    after = {name: team for name, team in before.items() if name != "team0"}
    after["team1"] = {**before["team1"], "revision": 2}
    after["team2"] = {**before["team2"], "key": "serial"}
    after["team7"] = {"number": 7, "revision": 2, "key": "serial"}
    for side, teams in (("before", before), ("after", after)):
        (folder / side).mkdir(parents=True)
        (folder / side / "main.tf").write_text(CODE)
        (folder / side / "terraform.tfvars.json").write_text(json.dumps({"teams": teams}))
    return folder
