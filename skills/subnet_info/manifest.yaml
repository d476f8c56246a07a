name: subnet_info
version: 1.0.0
description: >-
  Work out an IPv4 or IPv6 subnet from CIDR notation: its first and last address, netmask and size,
  and whether it contains an IP address. It does not connect to anything.
tags: [network]
parameters:
  type: object
  properties:
    cidr: {type: string, description: Such as 192.0.2.0/24 or 2001:db8::/48.}
    address: {type: string, description: An IP address to look for in the subnet.}
  required: [cidr]
returns:
  type: object
  required: [network, first, last, netmask, addresses]
routing:
  examples:
    - how many addresses are in a /22 subnet
    - is this IP address inside that CIDR range
