package hostos

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func TestModesSumUpAccessLists(t *testing.T) {
	const ann, bob = "S-1-5-21-1-2-3-1001", "S-1-5-21-1-2-3-1002"
	for name, c := range map[string]struct {
		list string
		mode uint32
	}{
		"the system's own":        {"(A;;FA;;;SY)(A;;FA;;;BA)", 0o600},
		"and the owner's":         {"(A;;FA;;;SY)(A;;FA;;;" + ann + ")", 0o600},
		"one more account":        {"(A;;FA;;;SY)(A;;FR;;;" + bob + ")", 0o640},
		"as in Program Files":     {"(A;;FA;;;BA)(A;;0x1200a9;;;BU)(A;OICIIO;GA;;;CO)", 0o644},
		"as in ProgramData":       {"(A;;FA;;;BA)(A;OICI;0x1200a9;;;BU)(A;CI;0x116;;;BU)", 0o666},
		"as in a folder of C:":    {"(A;;FA;;;BA)(A;;0x1301bf;;;AU)", 0o666},
		"anyone may change it":    {"(A;;WD;;;WD)", 0o622},
		"only what is inside":     {"(A;OICIIO;FA;;;WD)", 0o600},
		"a denial allows nothing": {"(D;;FA;;;WD)", 0o600},
	} {
		security, err := windows.SecurityDescriptorFromString("O:" + ann + "D:" + c.list)
		if err != nil {
			t.Fatal(name, err)
		}
		owner, _, _ := security.Owner()
		list, _, _ := security.DACL()
		if got := modeOf(list, IDOf(owner)); got != c.mode {
			t.Errorf("%s: got %o, want %o", name, got, c.mode)
		}
	}
}

func TestPrivateNamesNoOneElseAndInheritsNothing(t *testing.T) {
	list, _, _ := Private().DACL()
	for _, entry := range Entries(list) {
		if id := IDOf(Trustee(entry)); id != administrators && id != localSystem && id != Self() {
			t.Errorf("it names %s", DescribeUser(id))
		}
	}
	if control, _, _ := Private().Control(); control&windows.SE_DACL_PROTECTED == 0 || len(Entries(list)) < 2 {
		t.Errorf("it is %s", Private())
	}
}

func TestAnAdministratorWithoutElevationIsNotRoot(t *testing.T) {
	var own, plain windows.Token
	if err := windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ALL_ACCESS, &own); err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	group, _ := SIDOf(administrators)
	denied := windows.SIDAndAttributes{Sid: group}
	restrict := windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken")
	if ok, _, err := restrict.Call(uintptr(own), 0, 1, uintptr(unsafe.Pointer(&denied)), 0, 0, 0, 0, uintptr(unsafe.Pointer(&plain))); ok == 0 {
		t.Fatal(err)
	}
	defer plain.Close()
	if id, err := UserOf(plain); err != nil || id == administrators {
		t.Errorf("got %s, %v", DescribeUser(id), err)
	}
}
