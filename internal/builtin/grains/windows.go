package grains

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// windowsFacts are what the registry and the firmware tell. Salt has the same from WMI, which is slow to start.
type windowsFacts struct {
	productName  string // such as "Windows Server 2022 Datacenter"
	major, minor int
	build        int
	servicePack  int
	isServer     bool

	cpuModel, timezone, biosString string
	cpus, memory                   int // the latter in bytes
	domain, domainType             string
	smbios                         []byte // the table, without its header
}

func (w windowsFacts) version() string { return fmt.Sprintf("%d.%d.%d", w.major, w.minor, w.build) }

// caption is the system's name as WMI has it. The registry of Windows 11 still says 10.
func (w windowsFacts) caption() string {
	const firstOfEleven = 22000
	name := strings.TrimPrefix(w.productName, "Microsoft ")
	if !w.isServer && w.build >= firstOfEleven {
		name = strings.Replace(name, "Windows 10", "Windows 11", 1)
	}
	return "Microsoft " + name
}

// release returns a name such as 11 or 2022Server, and its number.
func (w windowsFacts) release() (name string, number int) {
	for word := range strings.FieldsSeq(w.caption()) {
		if n, err := strconv.Atoi(word); err == nil && number == 0 { // The registry, unlike WMI, has a year in "10 Enterprise LTSC 2021".
			number = n
		}
	}
	if strings.Contains(w.productName, "Server") {
		number = cmp.Or(number, 2019) // Salt's word for the editions that have no year.
		return strconv.Itoa(number) + "Server", number
	}
	number = cmp.Or(number, w.major)
	return strconv.Itoa(number), number
}

func (w windowsFacts) grains(g *data.Map) {
	release, number := w.release()
	var servicePack data.Value
	if w.servicePack > 0 {
		servicePack = "SP" + strconv.Itoa(w.servicePack)
	}
	const bios, system, board = 0, 1, 2
	firmware := smbiosOf(w.smbios)
	manufacturer, product := firmware[system].text(4), firmware[system].text(5)
	g.Update(data.MapOf(
		"os", "Windows", "os_family", "Windows", "init", "Windows", "ps", "tasklist.exe", "transactional", false,
		"osfullname", w.caption(), "osmanufacturer", "Microsoft Corporation", "osversion", w.version(), "osservicepack", servicePack,
		"osrelease", release, "osrelease_info", data.Tuple{number}, "osfinger", "Windows-"+release,
		"num_cpus", w.cpus, "cpu_model", w.cpuModel, "mem_total", w.memory>>20, "num_gpus", 0, "gpus", &data.List{},
		"timezone", orNone(w.timezone), "windowsdomain", w.domain, "windowsdomaintype", w.domainType,
		"manufacturer", orNone(manufacturer), "productname", orNone(product),
		"serialnumber", orNone(firmware[system].text(7)), "uuid", orNone(firmware[system].uuid()),
		"biosversion", orNone(firmware[bios].text(5)), "biosstring", orNone(w.biosString),
		"motherboard", data.MapOf("productname", orNone(firmware[board].text(5)), "serialnumber", orNone(firmware[board].text(7))),
	))
	p := windowsPlatform(manufacturer, product, w.biosString)
	if g.Set("virtual", p.kind); p.subtype != "" {
		g.Set("virtual_subtype", p.subtype)
	}
}

// windowsPlatform weighs the evidence in Salt's order.
func windowsPlatform(manufacturer, product, bios string) platform {
	byBIOS := firstSign(bios, []sign{{"VRTUAL", "HyperV", ""}, {"A M I", "VirtualPC", ""}, {"Xen", "Xen", ""}, {"AMAZON", "EC2", ""}})
	if byBIOS.kind == "Xen" && strings.Contains(product, "HVM domU") {
		byBIOS.subtype = "HVM domU"
	}
	return cmp.Or(
		firstSign(manufacturer, []sign{{"QEMU", "kvm", ""}}),
		byBIOS,
		firstSign(manufacturer, []sign{{"Bochs", "kvm", ""}}),
		firstSign(product, []sign{{"oVirt", "kvm", "oVirt"}, {"RHEV Hypervisor", "kvm", "rhev"}, {"VirtualBox", "VirtualBox", ""}, {"VMware", "VMware", ""}}),
		firstSign(manufacturer+" "+product, []sign{{"Microsoft Corporation Virtual Machine", "VirtualPC", ""}}),
		firstSign(product, []sign{{"OpenStack", "OpenStack", ""}}),
		firstSign(manufacturer, []sign{{"Parallels", "Parallels", ""}}),
		firstSign(product, []sign{{"CloudStack KVM Hypervisor", "kvm", "cloudstack"}}),
		platform{kind: "physical"},
	)
}

// A structure is one of the firmware's table. The zero structure has no fields.
type structure struct {
	fields []byte
	texts  []string
}

// smbiosOf returns the first structure of each type.
func smbiosOf(table []byte) map[byte]structure {
	const header = 4
	byType := map[byte]structure{}
	for len(table) >= header && table[1] >= header && int(table[1]) <= len(table) {
		fields := table[:table[1]]
		texts, rest, _ := bytes.Cut(table[len(fields):], []byte{0, 0})
		if _, seen := byType[table[0]]; !seen {
			byType[table[0]] = structure{fields, strings.Split(string(texts), "\x00")}
		}
		table = rest
	}
	return byType
}

// text returns the string that the field at an offset has the number of.
func (s structure) text(offset int) string {
	if offset >= len(s.fields) || s.fields[offset] == 0 || int(s.fields[offset]) > len(s.texts) {
		return ""
	}
	return strings.TrimSpace(strings.ToValidUTF8(s.texts[s.fields[offset]-1], "\uFFFD"))
}

// uuid reads that of the system, whose first three parts are little-endian.
func (s structure) uuid() string {
	if len(s.fields) < 24 {
		return ""
	}
	id, little := s.fields[8:24], binary.LittleEndian
	if bytes.Count(id, id[:1]) == len(id) { // All zeros or all ones stand for none.
		return ""
	}
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", little.Uint32(id), little.Uint16(id[4:]), little.Uint16(id[6:]), id[8:10], id[10:])
}
