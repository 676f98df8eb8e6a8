package install

import (
	"os"
	"path/filepath"
	"testing"
)

// standIn plays systemctl. It runs the unit's own command line, with none of the
// shell's variables but those in the unit.
const standIn = `#!/bin/sh
PATH=/usr/bin:/bin unit=$HOME/.config/systemd/user/ocx-proxy.service
case $2 in
enable)
	eval "exec env -i $(sed -n 's/^Environment=//p' "$unit" | tr '\n' ' ') $(sed -n 's/^ExecStart=//p' "$unit")" >"$HOME/log" 2>&1 &
	echo $! >"$HOME/pid" ;;
disable)
	kill "$(cat "$HOME/pid")" || exit 1
	rm "$HOME/pid"
	flock "$OCX_HOME/health.db" true ;;
is-active)
	test -e "$HOME/pid" ;;
esac
`

func newServiceUser(t *testing.T, settings ...string) (u *user, unit string) {
	u = newUser(t, settings...)
	must(t, os.WriteFile(filepath.Join(u.dir, "systemctl"), []byte(standIn), 0o700))
	t.Cleanup(func() { u.ocx(0, "service uninstall") })
	return u, filepath.Join(u.dir, ".config", "systemd", "user", "ocx-proxy.service")
}

func wantNoFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		t.Errorf("%s exists", path)
	}
}

func TestTheServiceServesOnItsSettingsAlone(t *testing.T) {
	u, unit := newServiceUser(t)
	wantText(t, u.ocx(0, "service install --dry-run"), unit, "ExecStart=", "systemctl --user enable --now")
	wantNoFile(t, unit)

	wantText(t, u.ocx(0, "service install --wait 1m"), u.URL, "ocx sync")
	wantText(t, turn(u.Proxy), "Hello from work")
	wantText(t, u.ocx(0, "service status --json"), `"installed": true`, `"running": true`, u.URL)
	u.ocx(0, "service install --wait 1m")

	u.ocx(0, "sync")
	wantText(t, u.ocx(0, "service uninstall"), "Codex still points", "ocx restore")
	wantNoFile(t, unit)
	wantText(t, u.ocx(0, "service uninstall --restore"), "no longer points")
	wantText(t, u.ocx(0, "service status"), "not installed")
}

func TestAServiceThatLacksAVariableIsRolledBack(t *testing.T) {
	t.Setenv("CI_KEY", "a-client-key-that-is-long-enough-to-pass")
	u, unit := newServiceUser(t, "client_keys: [{name: ci, key_env: CI_KEY}]")
	wantText(t, u.ocx(1, "service install --wait 500ms"), "will not have this shell's CI_KEY", "rolled back")
	wantNoFile(t, unit)
}

func TestTheServiceIsNotInstalledOverAProxyThatIsRunning(t *testing.T) {
	u, unit := newServiceUser(t)
	u.StartBinary()
	wantText(t, u.ocx(1, "service install"), "stop it first")
	wantNoFile(t, unit)
}
