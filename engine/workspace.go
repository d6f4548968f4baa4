package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// workspace holds the buffers and the reader that one call needs. Workspaces are pooled, so
// that calls do not allocate. One is used by one goroutine at a time, and its bytes are valid
// until it is released.
type workspace struct {
	table *boundTable
	plan  *columnPlan // set by beginRead or beginWrite
	// closedBefore is what databasesClosed was when the workspace was made.
	closedBefore uint64

	// values is one row, in the order of table.columns. A scan decodes more rows into its spare capacity.
	values  Row
	structs *structBuffer // see bufferForReads
	// callerRow and callerRows hold Rows on their way from or to a generic shell, and are cleared after.
	callerRow  Row
	callerRows []Row
	// key is an encoded key, whose first partitionLen bytes are the partition key.
	key          []byte
	partitionLen int
	// keyValues holds key columns on their way into or out of the key codec.
	keyValues []keycodec.Value
	// These back the values that were converted from arguments, or decoded from stored keys.
	argBytes, partitionBytes, clusteringBytes []byte

	// body is the encoded cells of the row that is being written.
	body []byte
	// batch collects a write that has no scope, and so is its own commit.
	batch batch.Batch
	// large backs body and batch during a large write; see writeOp.reserveBuffers.
	large memory.Large
	// committedInTx is set if a write without a scope ran as a transaction, leaving nothing to commit.
	committedInTx bool

	reader  read.Reader
	reading bool       // reader is open
	lease   read.Lease // held only by a Cursor
	query   read.Query
	scan    scanState
	// vectors has the rows that a scan decoded last, and keyBuffers backs those of the key columns.
	vectors    []bind.Vector
	keyBuffers []*keyBuffer
	vectorsOf  *columnPlan // the plan whose kinds the vectors have
	// fieldVectors is vectors in the order of a struct's fields, for Query.Select.
	fieldVectors []bind.Vector
	group        *keyGroup // made by the first GetMany
}

// maxPooledBytes is the largest row buffer that a workspace keeps when it returns to the pool.
const maxPooledBytes = 1 << 20

// idleWorkspaces is shared by all databases. The runtime holds on to every sync.Pool through one
// collection, so a pool for each database would keep all the closed ones alive that long. They
// would count as live and put off the next collection, without bound if GOGC is high.
var idleWorkspaces sync.Pool

// databasesClosed counts the calls of DB.Close. A workspace keeps pointers into the databases
// that it has served, so it is not reused once any has been closed.
var databasesClosed atomic.Uint64

// getWorkspace takes a workspace from the pool. The caller must release it.
func (bt *boundTable) getWorkspace() *workspace {
	closed := databasesClosed.Load()
	w, ok := idleWorkspaces.Get().(*workspace)
	if !ok || w.closedBefore != closed {
		w = &workspace{closedBefore: closed}
	}
	w.bindTo(bt)
	return w
}

// bindTo prepares w for a call on the given table.
func (w *workspace) bindTo(bt *boundTable) {
	w.argBytes = w.argBytes[:0]
	if w.table != bt {
		w.table = bt
		w.values = slices.Grow(w.values[:0], len(bt.columns))[:len(bt.columns)]
	}
}

// endRead unpins the memtables and files of w's read, if it has one.
func (w *workspace) endRead() {
	if w.reading {
		w.reader.Close()
		w.reading = false
	}
}

// release ends w's read and returns w to the pool.
func (w *workspace) release() {
	w.endRead()
	if w.large.Bytes != nil {
		w.body = nil
		w.batch = batch.Batch{}
		w.large.Release()
	}
	if cap(w.body) > maxPooledBytes {
		w.body = nil
	}
	idleWorkspaces.Put(w)
}
