package hostnet

import "net"

func nameOf(link net.Interface) string { return link.Name }
