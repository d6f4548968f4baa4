// Package move moves a token range or a route from one database to another: Export writes it as
// a parcel, Import merges a parcel in, and DropExported forgets it at the source.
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

	// Memory is the whole budget.
	Memory int64
	// Serial keeps an export on the caller's goroutine, so that a history can be replayed.
	Serial bool
}

// Mover exports, imports and drops ranges. It is safe for concurrent use.
type Mover struct {
	Config
	// creating is set while an import that creates tables runs, and closed when it ends.
	creating atomic.Pointer[chan struct{}]
}

// Selector picks what is to be moved, from the tables as they are at the time of the move.
type Selector func(*version.Version) (parcel.Area, []*version.Table, error)
