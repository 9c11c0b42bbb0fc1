package grains

import (
	"context"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// macPrograms answers by the last argument, since system_profiler is run for two things.
type macPrograms map[string]string

func (macPrograms) find(string) string { return "" }

func (p macPrograms) output(_ context.Context, name string, args ...string) (string, bool) {
	if name == "system_profiler" {
		name = args[0]
	}
	return p[name], name != "sysctl"
}

func TestMacOS(t *testing.T) {
	c := fixture("-- etc/resolv.conf --\nnameserver 192.0.2.53\n")
	c.uname = func() uname { return uname{kernel: "Darwin", nodename: "mac1", release: "23.5.0", machine: "arm64"} }
	c.programs = macPrograms{
		"sw_vers": "ProductName:\t\tmacOS\nProductVersion:\t\t14.5\nBuildVersion:\t\t23F79",
		"sysctl": "hw.ncpu: 8\nhw.memsize: 17179869184\nhw.model: Mac14,2\n" +
			"vm.swapusage: total = 2048,00M  used = 512,25M  free = 1535,75M  (encrypted)\nmachdep.cpu.brand_string: Apple M2",
		"SPHardwareDataType": "Hardware:\n\n    Hardware Overview:\n\n      Model Name: MacBook Air\n      Serial Number (system): C02XX0XXJGH5",
		"SPDisplaysDataType": "Graphics/Displays:\n\n    Apple M2:\n\n      Chipset Model: Apple M2\n      Vendor: Apple (0x106b)",
	}
	grains := c.Collect(t.Context())
	expect(t, grains, `
		os: 'MacOS'
		os_family: 'MacOS'
		kernel: 'Darwin'
		init: 'launchd'
		osfullname: 'macOS 14.5'
		osrelease: '14.5'
		osrelease_info: (14, 5)
		osmajorrelease: 14
		osfinger: 'macOS 14.5-14'
		osbuild: '23F79'
		cpuarch: 'arm64'
		osarch: 'arm64'
		num_cpus: 8
		cpu_model: 'Apple M2'
		mem_total: 16384
		swap_total: 2048
		productname: 'Mac14,2'
		model_name: 'MacBook Air'
		system_serialnumber: 'C02XX0XXJGH5'
		gpus: [{'vendor': 'apple', 'model': 'M2'}]
		virtual: 'physical'
		ipv4: ['127.0.0.1', '192.0.2.9', '192.0.2.10']`)
	if grains.Has("systemd") || grains.Has("ip_gw") || !grains.Has("dns") {
		t.Errorf("the grains are %s", data.Repr(grains))
	}
	c.programs = macPrograms{"SPDisplaysDataType": "      Vendor ID: 0x15ad"}
	expect(t, c.Collect(t.Context()), "virtual: 'VMware'\nnum_cpus: 1\nmem_total: 0")
}

// firmwareOf has the structures of a BIOS, a system and a board without strings.
func firmwareOf(manufacturer, product string) []byte {
	return []byte("\x00\x06\x00\x00\x01\x02" + "Acme\x001.16 \x00\x00" +
		"\x01\x18\x01\x00\x01\x02\x00\x03" + "\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff" + manufacturer + "\x00" + product + "\x00S-42\x00\x00" +
		"\x02\x08\x02\x00\x00\x00\x00\x00" + "\x00\x00")
}

func TestWindows(t *testing.T) {
	for want, facts := range map[string]windowsFacts{
		`
		os: 'Windows'
		os_family: 'Windows'
		osfullname: 'Microsoft Windows Server 2022 Datacenter'
		osrelease: '2022Server'
		osrelease_info: (2022,)
		osfinger: 'Windows-2022Server'
		osversion: '10.0.20348'
		osservicepack: None
		mem_total: 4096
		biosversion: '1.16'
		serialnumber: 'S-42'
		uuid: '00112233-4455-6677-8899-aabbccddeeff'
		motherboard: {'productname': None, 'serialnumber': None}
		virtual: 'HyperV'`: {
			productName: "Windows Server 2022 Datacenter", isServer: true, major: 10, build: 20348, memory: 4 << 30,
			biosString: "VRTUAL - 1", smbios: firmwareOf("Microsoft Corporation", "Virtual Machine"),
		},
		"osrelease: '11'\nosfullname: 'Microsoft Windows 11 Pro'\nvirtual: 'kvm'\nmanufacturer: 'QEMU'": {
			productName: "Windows 10 Pro", major: 10, build: 22631, smbios: firmwareOf("QEMU", "Standard PC"),
		},
		"osrelease: '10'\nosfinger: 'Windows-10'\nvirtual: 'Xen'\nvirtual_subtype: 'HVM domU'": {
			productName: "Windows 10 Enterprise LTSC 2021", major: 10, build: 19044, biosString: "Xen - 0", smbios: firmwareOf("Xen", "HVM domU"),
		},
		"osrelease: '2025Server'\nvirtual: 'physical'\nuuid: None": {productName: "Windows Server 2025 Standard", isServer: true, major: 10, build: 26100},
		"osrelease: '2019Server'":                                  {productName: "Windows Server Datacenter", isServer: true, major: 10, build: 19042},
	} {
		c := fixture("")
		c.uname = func() uname { return uname{kernel: "Windows", windows: func() windowsFacts { return facts }} }
		expect(t, c.Collect(t.Context()), want)
	}
}

func TestACutFirmwareTableGivesNoWrongGrain(t *testing.T) {
	whole := "Standard PC"
	table := firmwareOf("QEMU", whole)
	for size := range table {
		grains := &data.Map{}
		windowsFacts{smbios: table[:size]}.grains(grains)
		if got, _ := grains.Value("productname").(string); !strings.HasPrefix(whole, got) {
			t.Errorf("%d bytes gave the product %q", size, got)
		}
	}
}
