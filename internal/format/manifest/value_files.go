package manifest

import (
	"github.com/ringstone/ringstone/internal/base/wire"
)

// ValueFile lists an SSTable that is kept because others refer to its large values. They know it by its ID.
type ValueFile struct {
	Number uint64
	Size   int64
	ID     [16]byte
}

func appendValueFiles(dst []byte, files []ValueFile) []byte {
	dst = wire.AppendCount(dst, len(files))
	for _, f := range files {
		dst = appendUvarints(dst, f.Number, uint64(f.Size))
		dst = append(dst, f.ID[:]...)
	}
	return dst
}

// readValueFiles reads one table's value files, none of which may have a number above lastFile.
func readValueFiles(in *wire.Reader, lastFile uint64) (files []ValueFile) {
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		f := ValueFile{Number: in.Uvarint(), Size: int64(in.Uvarint())}
		copy(f.ID[:], in.Take(len(f.ID)))
		if f.Number > lastFile {
			in.Fail()
		}
		files = append(files, f)
	}
	return files
}
