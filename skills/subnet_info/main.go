// Command subnet_info describes an IP subnet.
package main

import (
	"math/big"
	"net"
	"net/netip"
	"strings"

	"skillhost"
)

type Params struct {
	CIDR    string `json:"cidr"`
	Address string `json:"address"`
}

type Subnet struct {
	Network netip.Prefix `json:"network"`
	First   netip.Addr   `json:"first"`
	Last    netip.Addr   `json:"last"`
	Netmask netip.Addr   `json:"netmask"`
	// In decimal, because an IPv6 subnet outgrows a JSON number.
	Addresses string `json:"addresses"`
	Contains  *bool  `json:"contains,omitempty"`
}

func run(params Params) (*Subnet, error) {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(params.CIDR))
	if err != nil {
		return nil, skillhost.Fail("%q is not CIDR notation, such as 192.0.2.0/24.", params.CIDR)
	}
	prefix = prefix.Masked()
	first := prefix.Addr()
	mask := net.CIDRMask(prefix.Bits(), first.BitLen())
	last := first.AsSlice()
	for i := range last {
		last[i] |= ^mask[i]
	}

	size := new(big.Int).Lsh(big.NewInt(1), uint(first.BitLen()-prefix.Bits()))
	subnet := Subnet{Network: prefix, First: first, Addresses: size.String()}
	subnet.Last, _ = netip.AddrFromSlice(last)
	subnet.Netmask, _ = netip.AddrFromSlice(mask)
	if params.Address != "" {
		address, err := netip.ParseAddr(strings.TrimSpace(params.Address))
		if err != nil {
			return nil, skillhost.Fail("%q is not an IP address.", params.Address)
		}
		contains := prefix.Contains(address.WithZone("")) || prefix.Contains(address.Unmap())
		subnet.Contains = &contains
	}
	return &subnet, nil
}

func main() {
	skillhost.Run(run)
}
