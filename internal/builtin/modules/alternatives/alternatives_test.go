package alternatives

import (
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestShowCurrent(t *testing.T) {
	env := fntest.New(module{tooltest.Root(t, map[string]string{"editor": "-> /usr/bin/vi", "README": ""})}.register)
	env.Expect(t, "alternatives.show_current", "editor", "/usr/bin/vi")
	env.Expect(t, "alternatives.show_current", "README", "false")
	env.Expect(t, "alternatives.show_current", "pager", "false")
	env.ExpectError(t, "alternatives.show_current", "../editor", "no slash")
}

func TestRedHatsDisplay(t *testing.T) {
	stub := tooltest.Install(t, "alternatives", `cat <<EOF
java - status is auto.
 link currently points to /usr/lib/jvm/17/bin/java
/usr/lib/jvm/17/bin/java - family java-17-openjdk.x86_64 priority 1700
 slave jre: /usr/lib/jvm/17
/opt/my java/java - priority 5
Current 'best' version is /usr/lib/jvm/17/bin/java.
EOF`)
	env := fntest.New(Register)
	env.GrainsMap = fntest.Map(t, "{os_family: RedHat}")
	env.Expect(t, "alternatives.check_exists", "java, /usr/lib/jvm/17/bin/java", "true")
	env.Expect(t, "alternatives.check_exists", "java, /opt/my java/java", "true")
	env.Expect(t, "alternatives.check_exists", "java, /usr/lib/jvm/17", "false")
	env.ExpectError(t, "alternatives.set", "java, --help", "absolute path")
	stub.ExpectLast(t, "--display", "java")
	java, _ := Find(env, "java")
	if status, err := java.Status(t.Context()); err != nil || !status.Auto {
		t.Errorf("got %v, %v", status, err)
	}
}
