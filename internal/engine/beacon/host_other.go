//go:build !linux

package beacon

func kinds() map[string]reader { return map[string]reader{"service": newService} }
