# Opens an AWS security group for an ingress's ports and its pool:
#   portctl lb -o json > lb.json && terraform apply
# The locals were evaluated with OpenTofu. The resource was never applied.
variable "node_security_group" { type = string }

locals {
  lb = jsondecode(file("${path.module}/lb.json"))
  rules = merge([
    for protocol, ranges in local.lb.firewall : {
      for range in ranges : "${protocol}-${range}" => {
        protocol = protocol
        from     = tonumber(split("-", range)[0])
        to       = tonumber(reverse(split("-", range))[0])
      }
    }
  ]...)
}

resource "aws_vpc_security_group_ingress_rule" "ports" {
  for_each          = local.rules
  security_group_id = var.node_security_group
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = each.value.protocol
  from_port         = each.value.from
  to_port           = each.value.to

  # A range that grows gets a new rule; the old one must outlast its creation.
  lifecycle { create_before_destroy = true }
}
