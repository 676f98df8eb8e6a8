package account

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockPatience = 45 * time.Second // outlasts another process's call to the issuer
	lockPoll     = 20 * time.Millisecond
)

// withFileLock runs step while no other process changes the account file at path.
func withFileLock(ctx context.Context, path string, step func() error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	defer lock.Close()
	// Where no lock file can be made, as on a full disk, serving on matters more.
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil && ctx.Err() != nil {
		return fmt.Errorf("waiting for another process to finish with %s: %w", path, err)
	}
	return step()
}
