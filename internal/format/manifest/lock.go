package manifest

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
)

// LockFolder makes dir if need be, and holds and locks it for whoever is to write its
// manifest. All of that one's I/O must go through the result, so that it reaches no other
// folder that comes to bear the name. Closing the result unlocks the folder.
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
	return lockedFolder{folder, lock}, nil
}

type lockedFolder struct {
	env.Folder
	lock io.Closer
}

func (f lockedFolder) Close() error { return errors.Join(f.lock.Close(), f.Folder.Close()) }
