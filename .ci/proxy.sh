# A real proxy, which the tests start for themselves on loopback.

apt_install tinyproxy-bin
