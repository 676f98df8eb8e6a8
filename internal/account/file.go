package account

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ocxproxy/ocx-proxy/internal/account/authfile"
	"github.com/ocxproxy/ocx-proxy/internal/config"
	"github.com/ocxproxy/ocx-proxy/internal/files"
)

// A File is one of those under accounts/, for a caller who copies them between homes.
type File struct {
	Path string
	Text []byte // nil if there is no such file
	Err  error  // why it cannot be read
}

// ReadFiles returns the files under accounts/ by their account's ID.
func ReadFiles(home config.Home) (map[string]File, error) {
	paths, err := authfile.List(home.AccountsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := map[string]File{}
	for _, path := range paths {
		if id := authfile.Stem(path); config.CheckID(id) == nil {
			text, err := os.ReadFile(path)
			all[id] = File{path, text, err}
		}
	}
	return all, nil
}

// NoFile stands for an account that has no file yet.
func NoFile(home config.Home, id string) File {
	return File{Path: pathOf(home, id)}
}

func pathOf(home config.Home, id string) string { return filepath.Join(home.AccountsDir(), id+".json") }

// Secret returns what the file holds, and its Identity. A link holds nothing.
func (f File) Secret() (secret authfile.Secret, identity string, err error) {
	entry, err := authfile.Parse(f.Text)
	return entry.Secret, identityOf(entry), err
}

// Replace gives the file another text, or removes it if that is nil. It reports
// false if the file has changed since it was read, or stays locked until ctx ends.
func (f File) Replace(ctx context.Context, text []byte) (done bool, err error) {
	err = withFileLock(ctx, f.Path, func() error {
		if current, _ := os.ReadFile(f.Path); !bytes.Equal(current, f.Text) {
			return nil
		}
		if done = true; text == nil {
			return os.Remove(f.Path)
		}
		return files.Replace(f.Path, text)
	})
	if err != nil && !done {
		return false, nil // the lock is busy
	}
	return done && err == nil, err
}
