- name: finds the network that an address is written in
  arguments: {cidr: 198.51.100.77/26, address: 198.51.100.128}
  expect:
    network: 198.51.100.64/26
    last: 198.51.100.127
    netmask: 255.255.255.192
    addresses: "64"
    contains: false
- name: counts an IPv6 subnet exactly
  arguments: {cidr: "2001:db8::/48", address: "2001:db8:0:1::1"}
  expect: {addresses: "1208925819614629174706176", contains: true}
- name: refuses a prefix that is too long
  arguments: {cidr: 192.0.2.0/33}
  expect: {error: skill_error, message: CIDR}
