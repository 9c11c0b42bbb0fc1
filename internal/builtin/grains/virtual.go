package grains

import (
	"context"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// On an OpenVZ host, Salt's ps grain leaves out the processes of containers.
const openVZPs = `ps -fH -p $(grep -l "^envID:[[:space:]]*0\$" /proc/[0-9]*/status | ` +
	`sed -e "s=/proc/\([0-9]*\)/.*=\1=")  | awk '{ $7=""; print }'`

// A platform is the virtual and virtual_subtype grains. An empty field says nothing.
type platform struct{ kind, subtype string }

func (p *platform) update(found platform) {
	if found.kind != "" {
		p.kind = found.kind
	}
	if found.subtype != "" {
		p.subtype = found.subtype
	}
}

// A sign is text that gives a platform away.
type sign struct {
	text          string
	kind, subtype string
}

// firstSign returns the platform of the first sign that is in text.
func firstSign(text string, signs []sign) platform {
	for _, s := range signs {
		if strings.Contains(text, s.text) {
			return platform{s.kind, s.subtype}
		}
	}
	return platform{}
}

// virtualGrains weighs the evidence in Salt's order, where later evidence overrides earlier:
// a container in a virtual machine is a container. g must hold the hardware grains.
func (h host) virtualGrains(ctx context.Context, g *data.Map) {
	p := platform{kind: "physical"}
	p.update(h.askDetectors(ctx))
	p.update(h.chroot())
	p.update(h.openVZ())
	p.update(h.xen(g.Value("productname")))
	if strings.Contains(data.Str(g.Value("cpu_model")), "QEMU Virtual CPU") {
		p.kind = "kvm"
	}
	p.update(h.product())
	p.update(h.container())
	if p.subtype != "" && p.kind == "physical" {
		p.kind = "virtual"
	}
	p.update(h.cloud(ctx, p.kind))

	g.Set("virtual", p.kind)
	if p.subtype != "" {
		g.Set("virtual_subtype", p.subtype)
	}
	if p.kind == "xen" {
		h.xenGrains(g)
	}
	g.Set("ps", "ps -efHww")
	if p.kind == "openvzhn" {
		g.Set("ps", openVZPs)
	}
}

func (h host) chroot() platform {
	ours, err := fs.Stat(h.root, ".")
	if err != nil {
		return platform{}
	}
	if inits, err := fs.Stat(h.root, "proc/1/root"); err == nil && !os.SameFile(ours, inits) {
		return platform{subtype: "chroot"}
	}
	return platform{}
}

func (h host) openVZ() platform {
	node, guest := platform{kind: "openvzhn"}, platform{kind: "openvzve"}
	for key, value := range fieldsOf(h.text("proc/self/status")) {
		if key == "envID" && value == "0" {
			return node
		} else if key == "envID" {
			return guest
		}
	}
	switch {
	case h.exists("proc/vz/version"):
		return node
	case h.exists("proc/vz/veinfo"):
		return guest
	}
	return platform{}
}

func (h host) xen(productName data.Value) platform {
	if !h.exists("proc/sys/xen") && !h.exists("sys/bus/xen") && !h.exists("proc/xen") {
		return platform{}
	}
	switch capabilities, ok := h.read("proc/xen/capabilities"); {
	case h.exists("proc/xen/xsd_kva"):
		return platform{"xen", "Xen Dom0"}
	case productName == "HVM domU":
		return platform{"xen", "Xen HVM DomU"}
	case strings.Contains(capabilities, "control_d"):
		return platform{"xen", "Xen Dom0"}
	case ok, h.exists("sys/bus/xen/drivers/xenconsole"), h.text("sys/hypervisor/type") == "xen":
		return platform{"xen", "Xen PV DomU"}
	}
	return platform{}
}

func (h host) product() platform {
	return firstSign(h.text("sys/devices/virtual/dmi/id/product_name"), []sign{
		{"VirtualBox", "VirtualBox", ""},
		{"RHEV Hypervisor", "kvm", "rhev"},
		{"oVirt Node", "kvm", "ovirt"},
		{"Google", "gce", ""},
		{"BHYVE", "bhyve", ""},
	})
}

func (h host) container() platform {
	if strings.Contains(h.text("proc/1/environ"), "container=lxc") {
		return platform{"container", "LXC"}
	}
	return firstSign(h.text("proc/1/cgroup"), []sign{
		{":/lxc/", "container", "LXC"},
		{":/kubepods/", "", "kubernetes"},
		{":/libpod_parent/", "", "libpod"},
		{":/system.slice/docker", "container", "Docker"},
		{":/docker/", "container", "Docker"},
		{":/docker-ce/", "container", "Docker"},
	})
}

func (h host) xenGrains(g *data.Map) {
	const dir = "sys/hypervisor/"
	if major, ok := h.read(dir + "version/major"); ok {
		minor, extra := h.text(dir+"version/minor"), h.text(dir+"version/extra")
		g.Set("virtual_hv_version", major+"."+minor+extra)
		g.Set("virtual_hv_version_info", data.ListOf(major, minor, extra))
	}
	features := h.text(dir + "properties/features")
	mask, err := strconv.ParseUint(features, 16, 64)
	if err != nil {
		return
	}
	var names []string
	for bit, name := range []string{
		"writable_page_tables", "writable_descriptor_tables", "auto_translated_physmap",
		"supervisor_mode_kernel", "pae_pgdir_above_4gb", "mmu_pt_update_preserve_ad", "",
		"gnttab_map_avail_bits", "hvm_callback_vector", "hvm_safe_pvclock", "hvm_pirqs", "dom0",
		"grant_map_identity", "memory_op_vnode_supported", "ARM_SMCCC_supported",
	} {
		if name != "" && mask&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	g.Set("virtual_hv_features", features)
	g.Set("virtual_hv_features_list", data.ListOf(names...))
}
