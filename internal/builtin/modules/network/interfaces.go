package network

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func interfaces(context.Context, fn.Env, struct{}) (data.Value, error) {
	all, err := hostnet.Interfaces()
	if err != nil {
		return nil, err
	}
	described := &data.Map{}
	for _, iface := range all {
		described.Set(iface.Name, describeInterface(iface))
	}
	return described, nil
}

func describeInterface(iface hostnet.Interface) *data.Map {
	described := data.MapOf("up", iface.Up)
	if iface.Parent != "" {
		described.Set("parent", iface.Parent)
	}
	if iface.Hardware != "" {
		described.Set("hwaddr", iface.Hardware)
	}
	for _, address := range iface.Addresses {
		group, entry := describeAddress(address)
		entries, _ := data.Items(described.Value(group))
		described.Set(group, &data.List{Items: append(entries, entry)})
	}
	return described
}

func describeAddress(address hostnet.Address) (group string, entry *data.Map) {
	addr := address.Prefix.Addr()
	if addr.Is6() {
		return "inet6", data.MapOf("address", addr.String(), "prefixlen", strconv.Itoa(address.Prefix.Bits()), "scope", address.Scope)
	}
	group, entry = "inet", &data.Map{}
	if address.Secondary {
		group, entry = "secondary", data.MapOf("type", "inet")
	}
	entry.Set("address", addr.String())
	entry.Set("netmask", hostnet.Netmask(address.Prefix).String())
	entry.Set("broadcast", nil)
	if address.Broadcast.IsValid() {
		entry.Set("broadcast", address.Broadcast.String())
	}
	entry.Set("label", address.Label)
	return group, entry
}

type ifaceArgs struct {
	Iface string `arg:"iface,required" doc:"the interface's name"`
}

// lookup follows a path into the description of the interface; what it lacks is empty text.
// For an unknown interface Salt returns a sentence and does not fail, and templates test for that.
func (a ifaceArgs) lookup(path string) (data.Value, error) {
	all, err := hostnet.Interfaces()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, iface := range all {
		if iface.Name == a.Iface {
			if value, ok := data.Lookup(describeInterface(iface), path, ":"); ok {
				return value, nil
			}
			return "", nil
		}
		names = append(names, iface.Name)
	}
	return fmt.Sprintf(`Interface "%s" not in available interfaces: "%s"`, a.Iface, strings.Join(names, `", "`)), nil
}

func interfaceInet(_ context.Context, _ fn.Env, a ifaceArgs) (data.Value, error) {
	return a.lookup("inet")
}

func interfaceIP(_ context.Context, _ fn.Env, a ifaceArgs) (data.Value, error) {
	return a.lookup("inet:0:address")
}

func hwAddr(_ context.Context, _ fn.Env, a ifaceArgs) (data.Value, error) {
	return a.lookup("hwaddr")
}

type startsWithArgs struct {
	Start string `arg:"cidr,required" doc:"the start of an address, such as 10.0"`
}

func ifaceStartsWith(_ context.Context, _ fn.Env, a startsWithArgs) (data.Value, error) {
	all, err := hostnet.Interfaces()
	if err != nil {
		return nil, err
	}
	var labels []string
	for _, iface := range all {
		for _, address := range iface.Addresses {
			if addr := address.Prefix.Addr(); addr.Is4() && !address.Secondary && strings.HasPrefix(addr.String(), a.Start) {
				labels = append(labels, address.Label)
			}
		}
	}
	return data.ListOf(labels...), nil
}
