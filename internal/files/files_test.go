package files_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ocxproxy/ocx-proxy/internal/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := files.ReadText(path); string(got) != want || err != nil {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func hasMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != want {
		t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
	}
}

func TestReadTextDecodesWhatEditorsSave(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if _, err := files.ReadText(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9", "a\x00\xe9\x00", "\x00a\x00\xe9"} {
		must(t, os.WriteFile(path, []byte(saved), 0o600))
		holds(t, path, "aé")
	}
}

func TestReplaceMakesPrivateFilesAndKeepsAChosenMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	must(t, files.Replace(path, []byte("one")))
	hasMode(t, path, 0o600)
	hasMode(t, filepath.Dir(path), 0o700)

	must(t, os.Chmod(path, 0o640))
	must(t, files.Replace(path, []byte("two")))
	hasMode(t, path, 0o640)
	holds(t, path, "two")
}

func TestReplaceWritesThroughLinksEvenToAMissingFile(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	if err := os.Symlink("middle", link); err != nil {
		t.Skip("cannot make symbolic links here:", err)
	}
	must(t, os.Symlink("target", filepath.Join(dir, "middle")))
	for _, text := range []string{"made", "replaced"} {
		must(t, files.Replace(link, []byte(text)))
		holds(t, filepath.Join(dir, "target"), text)
	}

	loop := filepath.Join(dir, "loop")
	must(t, os.Symlink("loop", loop))
	if files.Replace(loop, nil) == nil {
		t.Error("a loop of links was written to")
	}
}

func TestAFailedReplaceLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "taken", "inner"), 0o700))
	err := files.Replace(filepath.Join(dir, "taken"), []byte("text"))
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("got %v, and the directory holds %v", err, left)
	}
}
