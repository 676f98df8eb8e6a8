package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Home locates the proxy's files and Codex's.
type Home struct {
	Dir        string
	ConfigFile string
	CodexDir   string
}

// FindHome resolves the --home and --config flags, either of which may be empty.
func FindHome(dir, configFile string) (Home, error) {
	dir, err := ExpandPath(cmp.Or(dir, os.Getenv("OCX_HOME"), "~/.ocx"), "")
	if err != nil {
		return Home{}, err
	}
	codexDir, err := ExpandPath(cmp.Or(os.Getenv("CODEX_HOME"), "~/.codex"), "")
	if err != nil {
		return Home{}, err
	}
	configFile, err = ExpandPath(cmp.Or(configFile, filepath.Join(dir, "config.yaml")), "")
	return Home{Dir: dir, ConfigFile: configFile, CodexDir: codexDir}, err
}

// AccountsDir holds the logins and keys that the proxy owns.
func (h Home) AccountsDir() string { return filepath.Join(h.Dir, "accounts") }

// HealthDB is the bbolt store.
func (h Home) HealthDB() string { return filepath.Join(h.Dir, "health.db") }

// CatalogFile is the last good model catalog.
func (h Home) CatalogFile() string { return filepath.Join(h.Dir, "catalog.json") }

// AdminTokenFile holds the bearer token of the admin routes.
func (h Home) AdminTokenFile() string { return filepath.Join(h.Dir, "admin.token") }

// CodexAuthFile is the login that Codex itself uses.
func (h Home) CodexAuthFile() string { return filepath.Join(h.CodexDir, "auth.json") }

// ExpandPath makes path absolute. A leading ~ is the user's home, and a
// relative path starts at base, or at the working directory if base is empty.
func ExpandPath(path, base string) (string, error) {
	if path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s: %w; give the full path", path, err)
		}
		path = filepath.Join(home, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}
