# A preview environment. The test adds the provider block from docs/terraform.md.

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "zones" {
  for_each          = { a = "10.0.1.0/24", b = "10.0.2.0/24" }
  vpc_id            = aws_vpc.main.id
  availability_zone = "us-east-1${each.key}"
  cidr_block        = each.value
}

resource "aws_eip" "nat" {}

resource "aws_nat_gateway" "main" {
  allocation_id = aws_eip.nat.id
  subnet_id     = aws_subnet.zones["a"].id
}

resource "aws_instance" "app" {
  ami           = "ami-12c6146b"
  instance_type = "m5.large"
  subnet_id     = aws_subnet.zones["b"].id
}

resource "aws_lb" "web" {
  name     = "preview"
  internal = true
  subnets  = [for subnet in aws_subnet.zones : subnet.id]
}

resource "aws_db_instance" "app" {
  identifier        = "preview"
  engine            = "postgres"
  instance_class    = "db.m5.large"
  allocated_storage = 20
  username          = "app"
  password          = "only-for-the-emulator"
}
