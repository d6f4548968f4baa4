package manifest

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
)

// LockFolder creates dir if need be, opens it, and takes the lock that a writer of its manifest
// must hold. All the caller's I/O must go through the result, so that none reaches another
// directory that is later moved to the same path. Closing the result releases the lock.
func LockFolder(disk env.FS, dir string) (env.Folder, error) {
	if err := disk.MkdirAll(dir); err != nil {
		return nil, err
	}
	folder, err := disk.OpenFolder(dir)
	if err != nil {
		return nil, err
	}
	lock, err := folder.Lock(filepath.Join(dir, LockName))
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return lockedFolder{Folder: folder, lock: lock}, nil
}

type lockedFolder struct {
	env.Folder
	lock io.Closer
}

func (f lockedFolder) Close() error { return errors.Join(f.lock.Close(), f.Folder.Close()) }
