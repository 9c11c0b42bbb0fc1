package grains

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/brine-fleet/brine/internal/lang/data"
)

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

func readUname() uname {
	name, _ := os.Hostname()
	version := windowsVersion().version()
	return uname{kernel: "Windows", nodename: name, release: version, version: version, machine: machine(), windows: readWindowsFacts}
}

// machine is the processor's own, even if this program is being emulated.
func machine() string {
	const arm64 = 0xaa64
	var emulated, native uint16
	if windows.IsWow64Process2(windows.CurrentProcess(), &emulated, &native) == nil && native == arm64 {
		return "ARM64"
	}
	return strings.ToUpper(runtime.GOARCH)
}

// bootID is empty, so that no program's output is kept. None is run.
func bootID() string { return "" }

// userGrains has no group and no numbers, as in Salt.
func userGrains(g *data.Map) {
	name := ""
	if account, err := user.Current(); err == nil {
		if name = account.Username; account.Uid == "S-1-5-18" {
			name = "SYSTEM"
		}
	}
	g.Set("username", name)
	g.Set("groupname", "")
}

func usersShell() string { return cmp.Or(os.Getenv("COMSPEC"), `C:\Windows\system32\cmd.exe`) }

func systemLocale() (language, encoding string) {
	if languages, _ := windows.GetSystemPreferredUILanguages(windows.MUI_LANGUAGE_NAME); len(languages) > 0 {
		language = strings.ReplaceAll(languages[0], "-", "_")
	}
	return language, fmt.Sprint("cp", windows.GetACP())
}

func windowsVersion() windowsFacts {
	const workstation = 1
	v := windows.RtlGetVersion()
	return windowsFacts{
		major: int(v.MajorVersion), minor: int(v.MinorVersion), build: int(v.BuildNumber),
		servicePack: int(v.ServicePackMajor), isServer: v.ProductType != workstation,
	}
}

func readWindowsFacts() windowsFacts {
	const current, hardware = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`, `HARDWARE\DESCRIPTION\System`
	w := windowsVersion()
	w.productName = setting(current, "ProductName")
	w.cpuModel, w.biosString = setting(hardware+`\CentralProcessor\0`, "ProcessorNameString"), setting(hardware, "SystemBiosVersion")
	w.timezone = setting(current+`\Time Zones\`+setting(`SYSTEM\CurrentControlSet\Control\TimeZoneInformation`, "TimeZoneKeyName"), "Display")
	w.cpus, w.memory, w.smbios = int(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)), physicalMemory(), smbiosTable()
	var domain *uint16
	var joined uint32
	if w.domainType = "Unknown"; windows.NetGetJoinInformation(nil, &domain, &joined) == nil {
		w.domain = windows.UTF16PtrToString(domain)
		w.domainType = []string{"Unknown", "Unjoined", "Workgroup", "Domain"}[joined%4]
		_ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(domain)))
	}
	return w
}

// setting returns a text of the machine's registry, the first of a list of them, or "".
func setting(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	if texts, _, _ := key.GetStringsValue(name); len(texts) > 0 {
		return texts[0]
	}
	text, _, _ := key.GetStringValue(name)
	return text
}

func physicalMemory() int {
	var status struct { // MEMORYSTATUSEX
		length, load uint32
		total        uint64
		_            [6]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	_, _, _ = kernel32.NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status))) // If it fails, the total is 0.
	return int(status.total)
}

func smbiosTable() []byte {
	const provider, header = 'R'<<24 | 'S'<<16 | 'M'<<8 | 'B', 8
	get := kernel32.NewProc("GetSystemFirmwareTable")
	size, _, _ := get.Call(provider, 0, 0, 0)
	if size <= header {
		return nil
	}
	table := make([]byte, size)
	_, _, _ = get.Call(provider, 0, uintptr(unsafe.Pointer(&table[0])), size) // If it fails, the zeros hold nothing.
	return table[header:]
}
