// Package move moves a token range or a route from one database to another: Export writes it as
// a parcel, Import merges a parcel in, and DropExported removes it at the source.
//
// A token is the hash that places a partition on the ring, and a route is the partitions that share
// a routing key. Either kind of selection is a parcel.Area. A parcel is a stream of bytes: a label
// that names the area and the tables, their rows, and a digest of those. Its receipt is the label
// and the digest, by which DropExported tells whether the source still holds just what was sent.
//
// Rows keep their timestamps, and tombstones go with them, so an import merges as if the writes
// had been made there. A drop writes no tombstone: it excises the keys from the SSTables. Import
// and drop each take effect with one manifest. Start with Mover.Export.
package move

import (
	"log/slog"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/db/background"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// Config is what a Mover works with.
type Config struct {
	ingest.Config
	Logger    *slog.Logger
	Clock     *clock.Clock
	Versions  *version.Set
	Watches   *watch.Registry
	Flusher   *background.Flusher
	Reclaimer *background.Reclaimer

	// Memory is the database's memory budget, in bytes.
	Memory int64
	// Serial keeps an export on the caller's goroutine, so that a history can be replayed.
	Serial bool
}

// Mover exports, imports and drops ranges. It is safe for concurrent use.
type Mover struct {
	Config
	// creating is the lock that an import holds if it creates tables. It is nil when free. Otherwise
	// it is a channel that is closed when that import ends.
	creating atomic.Pointer[chan struct{}]
}

// Selector picks what is to be moved, from the tables as they are at the time of the move.
type Selector func(*version.Version) (parcel.Area, []*version.Table, error)
