package hostos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// What to tell someone whose file is refused, since anyone may change it or since it is another user's.
const (
	HowToClose = `run icacls on it with /inheritance:r /remove *S-1-1-0 *S-1-5-11 *S-1-5-32-545 /grant:r "*S-1-5-18:(OI)(CI)F" "*S-1-5-32-544:(OI)(CI)F" for a folder, or /reset for a file`
	HowToOwn   = "if you trust what it holds, run icacls on it with /setowner *S-1-5-32-544"
)

// Root names, in a message, who may do anything.
const Root = "Administrators"

// HomeVariable holds the home of this process's user.
const HomeVariable = "USERPROFILE"

// The first numbers of accounts. Those before nobody are the system's own.
const (
	administrators = iota
	localSystem
	trustedInstaller
	nobody // stands for an owner that may not be read
)

var accounts = struct {
	sync.Mutex
	sids []string // by number
}{sids: []string{"S-1-5-32-544", "S-1-5-18", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464", "S-1-0-0"}}

// IDOf returns the number of an account.
func IDOf(sid *windows.SID) uint32 {
	text := sid.String()
	accounts.Lock()
	defer accounts.Unlock()
	id := slices.Index(accounts.sids, text)
	if id < 0 {
		id, accounts.sids = len(accounts.sids), append(accounts.sids, text)
	}
	return uint32(id)
}

// SIDOf returns the account that IDOf gave a number to.
func SIDOf(id uint32) (*windows.SID, error) { return windows.StringToSid(sidText(id)) }

func sidText(id uint32) string {
	accounts.Lock()
	defer accounts.Unlock()
	if int(id) >= len(accounts.sids) {
		id = nobody
	}
	return accounts.sids[id]
}

// UserOf returns 0 for a token that is SYSTEM's or an elevated administrator's, and otherwise the number of its user.
func UserOf(token windows.Token) (uint32, error) {
	user, err := token.GetTokenUser()
	if err != nil {
		return nobody, err
	}
	groups, err := token.GetTokenGroups()
	if err != nil {
		return nobody, err
	}
	if user.User.Sid.IsWellKnown(windows.WinLocalSystemSid) || slices.ContainsFunc(groups.AllGroups(), func(g windows.SIDAndAttributes) bool {
		return g.Attributes&windows.SE_GROUP_ENABLED != 0 && g.Sid.IsWellKnown(windows.WinBuiltinAdministratorsSid)
	}) {
		return administrators, nil
	}
	return IDOf(user.User.Sid), nil
}

// Self returns what UserOf does for this process.
var Self = sync.OnceValue(func() uint32 {
	id, _ := UserOf(windows.GetCurrentProcessToken()) // A process may always read its own token.
	return id
})

var ownAccount = sync.OnceValue(func() uint32 {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return administrators
	}
	return IDOf(user.User.Sid)
})

// IsRoot reports whether this process is SYSTEM's, or an elevated administrator's.
func IsRoot() bool { return Self() == administrators }

// IsOurs reports whether an account is one of the system's own, or this process's.
func IsOurs(uid int) bool { return uid >= 0 && (uid < nobody || uid == int(ownAccount())) }

// DescribeUser names an account in a message.
func DescribeUser(uid uint32) string {
	if sid, err := SIDOf(uid); err == nil {
		if name, domain, _, err := sid.LookupAccount(""); err == nil {
			return strings.TrimPrefix(domain+`\`+name, `\`)
		}
	}
	return sidText(uid)
}

// ShownID returns the id of an account as people know it: a SID.
func ShownID(id uint32) any { return sidText(id) }

// Private returns the security of what only SYSTEM and administrators may use. A process that is neither is
// added. An administrator's own account is not, since their programs have that without elevation.
var Private = sync.OnceValue(func() *windows.SECURITY_DESCRIPTOR {
	const theSystems = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	text := "O:BA" + theSystems
	if !IsRoot() {
		text = theSystems + "(A;OICI;FA;;;" + sidText(Self()) + ")"
	}
	security, err := windows.SecurityDescriptorFromString(text)
	if err != nil {
		panic(fmt.Sprintf("hostos: %s: %v", text, err))
	}
	return security
})

func attributesOf(security *windows.SECURITY_DESCRIPTOR) *windows.SecurityAttributes {
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: security}
}

// MkdirPrivate makes a folder that is Private, as all that is made in it will be.
func MkdirPrivate(dir string) error {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.CreateDirectory(name, attributesOf(Private()))
	}
	return pathError("mkdir", dir, err)
}

// MakePrivate makes a folder Private, and so all in it that inherits its access list.
func MakePrivate(dir string) error {
	if st, err := StatOf(dir); err == nil && st.Mode&0o077 == 0 {
		return nil // Setting it again would visit every file.
	}
	list, _, err := Private().DACL()
	if err == nil {
		err = windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT,
			windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
	}
	return pathError("restrict access to", dir, err)
}

// CopyAccess gives one open file the access list of another.
func CopyAccess(to, from windows.Handle) error {
	security, err := windows.GetSecurityInfo(from, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	list, _, _ := security.DACL() // A file system without lists has none.
	control, _, err := security.Control()
	if err != nil || list == nil {
		return err
	}
	return SetAccess(to, list, control&windows.SE_DACL_PROTECTED == 0)
}

// SetAccess gives an open file an access list, with or without what its folder passes down.
func SetAccess(file windows.Handle, list *windows.ACL, inherits bool) error {
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION)
	if inherits {
		what = windows.DACL_SECURITY_INFORMATION | windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetSecurityInfo(file, windows.SE_FILE_OBJECT, what, nil, nil, list, nil)
}

// AllowAnyOwner switches on the privileges that an administrator needs to give a file to another account.
// Without them, giving it away fails and says so.
var AllowAnyOwner = sync.OnceFunc(func() {
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES, &token) != nil {
		return
	}
	defer token.Close()
	for _, name := range []string{"SeRestorePrivilege", "SeTakeOwnershipPrivilege"} {
		wanted := windows.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]windows.LUIDAndAttributes{{Attributes: windows.SE_PRIVILEGE_ENABLED}}}
		if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr(name), &wanted.Privileges[0].Luid) == nil {
			_ = windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil)
		}
	}
})

// Entries returns those of an access list that allow or deny.
func Entries(list *windows.ACL) (entries []*windows.ACCESS_ALLOWED_ACE) {
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, i, &entry) == nil && entry.Header.AceType <= windows.ACCESS_DENIED_ACE_TYPE {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Trustee returns the account that an entry is about.
func Trustee(entry *windows.ACCESS_ALLOWED_ACE) *windows.SID {
	return (*windows.SID)(unsafe.Pointer(&entry.SidStart))
}

// modeOf sums up what an access list allows: to the groups that hold any user as "others", and to other
// accounts that are not ours or the owner as "group". Denials are not subtracted, so it errs on the open side.
func modeOf(list *windows.ACL, owner uint32) uint32 {
	const (
		deleteChild = 0x40
		reads       = windows.FILE_READ_DATA | windows.GENERIC_READ | windows.GENERIC_ALL
		writes      = windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | deleteChild | windows.DELETE |
			windows.WRITE_DAC | windows.WRITE_OWNER | windows.GENERIC_WRITE | windows.GENERIC_ALL
	)
	if list == nil {
		return 0o666
	}
	mode := uint32(0o600)
	for _, entry := range Entries(list) {
		if entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE || entry.Header.AceFlags&windows.INHERIT_ONLY_ACE != 0 {
			continue
		}
		var bits uint32
		if entry.Mask&reads != 0 {
			bits |= 4
		}
		if entry.Mask&writes != 0 {
			bits |= 2
		}
		switch sid, id := Trustee(entry), IDOf(Trustee(entry)); {
		case holdsAnyUser(sid):
			mode |= bits<<3 | bits
		case id != owner && !IsOurs(int(id)) && !sid.IsWellKnown(windows.WinCreatorOwnerRightsSid):
			mode |= bits << 3
		}
	}
	return mode
}

func holdsAnyUser(sid *windows.SID) bool {
	return slices.ContainsFunc([]windows.WELL_KNOWN_SID_TYPE{
		windows.WinWorldSid, windows.WinAuthenticatedUserSid, windows.WinBuiltinUsersSid, windows.WinInteractiveSid, windows.WinLocalSid,
		windows.WinNetworkSid, windows.WinAnonymousSid, windows.WinBuiltinGuestsSid, windows.WinAccountDomainUsersSid,
	}, sid.IsWellKnown)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: path, Err: err}
}
