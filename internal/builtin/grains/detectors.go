package grains

import (
	"context"
	"maps"
	"strings"
)

// askDetectors asks the programs that Salt asks, in its order. Which of them are installed shows
// in the answer (VirtualBox is "oracle" to systemd), and people's targets rely on that answer.
func (h host) askDetectors(ctx context.Context) platform {
	if h.installed("virt-what") {
		if output, ok := h.programs.output(ctx, "virt-what"); ok {
			return fromVirtWhat(output)
		}
	} else {
		if output, ok := h.programs.output(ctx, "systemd-detect-virt"); ok {
			if p := fromSystemd(output); p.kind != "" {
				return p
			}
		}
		if output, ok := h.programs.output(ctx, "dmidecode"); ok {
			return fromDMI(output)
		}
	}
	if !h.enabled("enable_lspci") || !h.exists("proc/bus/pci") {
		return platform{}
	}
	output, _ := h.programs.output(ctx, "lspci")
	return firstSign(strings.ToLower(output), []sign{
		{"vmware", "VMware", ""},
		{"virtualbox", "VirtualBox", ""},
		{"qemu", "kvm", ""},
		{"virtio", "kvm", ""},
	})
}

func fromSystemd(output string) platform {
	switch output {
	case "qemu", "kvm", "oracle", "xen", "bochs", "chroot", "uml", "systemd-nspawn":
		return platform{kind: output}
	}
	return firstSign(output, []sign{
		{"vmware", "VMware", ""},
		{"microsoft", "VirtualPC", ""},
		{"lxc", "container", "LXC"},
		{"podman", "container", "Podman"},
		{"amazon", "Nitro", "Amazon EC2"},
	})
}

func fromVirtWhat(output string) platform {
	for fact := range strings.FieldsSeq(output) {
		switch fact {
		case "kvm", "qemu", "uml", "xen":
			return platform{kind: fact}
		}
		if p := firstSign(fact, []sign{
			{"lxc", "container", "LXC"},
			{"vmware", "VMware", ""},
			{"parallels", "Parallels", ""},
			{"nutanix", "kvm", "Nutanix AHV"},
			{"hyperv", "HyperV", ""},
			{"ibm_power-kvm", "kvm", ""},
			{"ibm_power-lpar_shared", "LPAR", "shared"},
			{"ibm_power-lpar_dedicated", "LPAR", "dedicated"},
		}); p.kind != "" {
			return p
		}
	}
	return platform{}
}

func fromDMI(output string) platform {
	switch p := firstSign(output, []sign{
		{"BHYVE", "bhyve", ""},
		{"Manufacturer: oVirt", "kvm", "ovirt"},
		{"Product Name: RHEV Hypervisor", "kvm", "rhev"},
		{"VirtualBox", "VirtualBox", ""},
		{"VMware", "VMware", ""},
		{"Parallels Software", "Parallels", ""},
	}); {
	case p.kind != "":
		return p
	case strings.Contains(output, ": Microsoft") && strings.Contains(output, "Virtual Machine"):
		return platform{kind: "VirtualPC"}
	case isNutanix(output):
		return platform{"kvm", "Nutanix AHV"}
	case containsAny(output, "Manufacturer: Google", "Vendor: SeaBIOS",
		"Vendor: QEMU", "Manufacturer: QEMU", "Vendor: Bochs", "Manufacturer: Bochs"):
		return platform{kind: "kvm"}
	}
	return platform{}
}

func isNutanix(dmi string) bool {
	return strings.Contains(dmi, "Manufacturer: Nutanix") && strings.Contains(dmi, "Product Name: AHV")
}

// cloud names the provider behind a general-purpose hypervisor.
func (h host) cloud(ctx context.Context, kind string) platform {
	if kind != "qemu" && kind != "kvm" && kind != "xen" {
		return platform{}
	}
	output, _ := h.programs.output(ctx, "dmidecode", "-t", "system")
	system := maps.Collect(fieldsOf(output))
	switch {
	case system["Manufacturer"] == "Amazon EC2":
		p := platform{"Nitro", "Amazon EC2"}
		if kind == "xen" {
			p.kind = kind
		}
		if product, ok := system["Product Name"]; ok {
			p.subtype += " (" + product + ")"
		}
		return p
	case strings.Contains(system["Version"], ".amazon"):
		return platform{subtype: "Amazon EC2"}
	case isNutanix(output):
		return platform{subtype: "Nutanix AHV"}
	}
	return platform{}
}
