package config

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/gofrs/flock"

	"github.com/ocxproxy/ocx-proxy/internal/files"
)

// AddClientKey adds a key to the settings file, which it creates if need be.
// Only the result has to be valid, so it mends a `listen` that lacks a key.
func AddClientKey(home Home, key ClientKey) error {
	if err := CheckName(key.Name); err != nil {
		return err
	}
	return editClientKeys(home, func(s keySection, keys []ClientKey) ([]string, []ClientKey, error) {
		if indexOfKey(keys, key.Name) >= 0 {
			return nil, nil, fmt.Errorf("a client key named %s exists; revoke it first, or choose another name", key.Name)
		}
		entry, err := formatKey(key)
		return s.add(entry), append(keys, key), err
	})
}

// RemoveClientKey takes a key out of the settings file.
func RemoveClientKey(home Home, name string) error {
	return editClientKeys(home, func(s keySection, keys []ClientKey) ([]string, []ClientKey, error) {
		if len(keys) == 0 {
			return nil, nil, fmt.Errorf("%s has no client keys", home.ConfigFile)
		}
		i := indexOfKey(keys, name)
		if i < 0 {
			var names []string
			for _, k := range keys {
				names = append(names, k.Name)
			}
			return nil, nil, unknown("client key", name, names)
		}
		return s.remove(i), slices.Delete(keys, i, i+1), nil
	})
}

// keyEdit returns the file's new lines, and the keys that they should hold.
type keyEdit func(keySection, []ClientKey) ([]string, []ClientKey, error)

func editClientKeys(home Home, edit keyEdit) error {
	if err := os.MkdirAll(home.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home.Dir, "config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	text, err := readSettings(home)
	if err != nil {
		return err
	}
	if text, err = applyKeyEdit(home.ConfigFile, text, edit); err != nil {
		return err
	}
	if _, err := Parse(home.ConfigFile, text); err != nil {
		return fmt.Errorf("nothing was changed, as the settings would be invalid:\n%w", err)
	}
	return files.Replace(home.ConfigFile, text)
}

// applyKeyEdit makes sure that the edit changes the keys as meant, and nothing else.
func applyKeyEdit(name string, text []byte, edit keyEdit) ([]byte, error) {
	want, r := decodeFile(name, text)
	if err := r.err(); err != nil {
		return nil, err
	}
	errLayout := errors.New("client_keys in " + name + " is laid out in a way that cannot be edited safely; " +
		"write it as a list with one `- ` entry for each key")
	section, ok := findKeySection(normalize(string(text)), r.lines["client_keys"], want.ClientKeys)
	if !ok {
		return nil, errLayout
	}
	lines, keys, err := edit(section, want.ClientKeys)
	if err != nil {
		return nil, err
	}
	lineEnd := "\n"
	if strings.Contains(string(text), "\r\n") {
		lineEnd = "\r\n"
	}
	text = []byte(strings.Join(lines, lineEnd) + lineEnd)

	got, _ := decodeFile(name, text)
	sameKeys := slices.EqualFunc(got.ClientKeys, keys, func(a, b ClientKey) bool {
		return a.Name == b.Name && slices.Equal(a.Models, b.Models) && slices.Equal(a.Accounts, b.Accounts)
	})
	want.ClientKeys = got.ClientKeys
	if !sameKeys || !reflect.DeepEqual(got, want) {
		return nil, errLayout
	}
	return text, nil
}

func indexOfKey(keys []ClientKey, name string) int {
	return slices.IndexFunc(keys, func(k ClientKey) bool { return strings.EqualFold(k.Name, name) })
}

// formatKey writes a key on one line.
func formatKey(key ClientKey) (string, error) {
	var entries yaml.MapSlice
	for f, value := range reflect.ValueOf(key).Fields() {
		if !value.IsZero() {
			entries = append(entries, yaml.MapItem{Key: keyOf(f), Value: value.Interface()})
		}
	}
	line, err := yaml.MarshalWithOptions(entries, yaml.Flow(true))
	return strings.TrimSpace(string(line)), err
}

// NewKey returns a client key that nobody has yet.
func NewKey() string { return "ocx_" + rand.Text() }

// HashKey returns a client key in the form of ClientKey.SHA256.
func HashKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}
