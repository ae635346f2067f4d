resource "aws_launch_template" "nodes" {
  image_id      = "ami-12c6146b"
  instance_type = "m5.large"
}

resource "aws_autoscaling_group" "nodes" {
  availability_zones        = ["us-east-1a"]
  min_size                  = 1
  max_size                  = 1
  wait_for_capacity_timeout = "0"

  launch_template {
    id = aws_launch_template.nodes.id
  }
}
