package result

// A Metric is one thing that is measured on a data set. Its value is the name that -only takes.
type Metric string

// The metrics; [Metric.Title] describes each.
const (
	Load             Metric = "load"
	LoadIdle         Metric = "load-idle"
	CommitTail       Metric = "commit-p999"
	BulkIdle         Metric = "bulk-idle"
	BulkMemory       Metric = "bulk-memory"
	LoadTables       Metric = "load-tables"
	LoadTwoWriters   Metric = "load-two-writers"
	GetLoaded        Metric = "get-loaded"
	ScanLoaded       Metric = "scan-loaded"
	Written          Metric = "written"
	Disk             Metric = "disk"
	Get              Metric = "get"
	GetPrepared      Metric = "get-prepared"
	GetMany          Metric = "get-many"
	GetAbsent        Metric = "get-absent"
	GetAbsentRow     Metric = "get-absent-row"
	Newest           Metric = "newest"
	Forward          Metric = "forward"
	Reverse          Metric = "reverse"
	Scan             Metric = "scan"
	Sum              Metric = "sum"
	SumPortable      Metric = "sum-portable"
	SumParallel      Metric = "sum-parallel"
	PeakMemory       Metric = "memory"
	Reopen           Metric = "reopen"
	GetFirst         Metric = "get-first"
	GetUncached      Metric = "get-uncached"
	GetBesideWriter  Metric = "get-beside-writer"
	ScanOverwritten  Metric = "scan-overwritten"
	ScanDeleted      Metric = "scan-deleted"
	YCSBA            Metric = "ycsb-a"
	YCSBB            Metric = "ycsb-b"
	YCSBC            Metric = "ycsb-c"
	YCSBD            Metric = "ycsb-d"
	YCSBE            Metric = "ycsb-e"
	YCSBF            Metric = "ycsb-f"
	Overwrite        Metric = "overwrite"
	OverwriteWritten Metric = "overwrite-written"
	PutBuffered      Metric = "put-buffered"
	PutSynced        Metric = "put-synced"
	PutSynced64      Metric = "put-synced-64"
	Head             Metric = "head"
	HeadReopened     Metric = "head-reopened"
)

// A State is the condition of the database in which a metric is measured. A database goes through the states
// in this order. From Growing to Changing, each starts from its own copy of the reopened database.
type State uint8

const (
	Empty       State = iota // each metric writes a database of its own
	Loaded                   // and idle, with no flush or reopen, so the last rows are in the memtable
	Reopened                 // and idle, with a warm cache
	Cold                     // reopened for each sample
	SmallCache               // reopened with a cache of a tenth of the rows' raw size
	Growing                  // a writer adds rows
	Overwritten              // a random tenth of the rows, and then reopened
	Deleted                  // a random tenth of the rows, and then reopened
	Changing                 // by the YCSB workloads that write, one after another
	Consumed                 // all but the last rows of the queue are deleted
	ConsumedReopened
)

type kind uint8

const (
	rate kind = iota
	cost
	pairedRate
)

var metrics = map[Metric]struct {
	title, unit string
	state       State
	kind        kind
}{
	Load:             {"Load, to the last commit", "rows/s", Loaded, rate},
	LoadIdle:         {"Load, until idle", "rows/s", Loaded, rate},
	CommitTail:       {"Commit p99.9", "ms", Loaded, cost},
	BulkIdle:         {"Bulk load, until idle", "rows/s", Empty, rate},
	BulkMemory:       {"Bulk load, peak memory", "MiB", Empty, cost},
	LoadTables:       {"Load into 1,000 tables", "rows/s", Empty, rate},
	LoadTwoWriters:   {"Load by two writers", "rows/s", Empty, rate},
	GetLoaded:        {"Get, just after the load", "gets/s", Loaded, pairedRate},
	ScanLoaded:       {"Full scan, just after the load", "rows/s", Loaded, pairedRate},
	Written:          {"Bytes written", "MB", Reopened, cost},
	Disk:             {"Bytes on disk", "MB", Reopened, cost},
	Get:              {"Get", "gets/s", Reopened, pairedRate},
	GetPrepared:      {"Get, prepared", "gets/s", Reopened, pairedRate},
	GetMany:          {"Multi-get of 16 keys", "gets/s", Reopened, pairedRate},
	GetAbsent:        {"Absent get, prepared", "gets/s", Reopened, pairedRate},
	GetAbsentRow:     {"Get an absent row", "gets/s", Reopened, pairedRate},
	Newest:           {"Newest 20, prepared", "reads/s", Reopened, pairedRate},
	Forward:          {"Whole partition, forward", "rows/s", Reopened, pairedRate},
	Reverse:          {"Whole partition, reverse", "rows/s", Reopened, pairedRate},
	Scan:             {"Full scan", "rows/s", Reopened, pairedRate},
	Sum:              {"Sum of a column", "rows/s", Reopened, pairedRate},
	SumPortable:      {"Sum, without AVX2", "rows/s", Reopened, pairedRate},
	SumParallel:      {"Sum, on every core", "rows/s", Reopened, pairedRate},
	PeakMemory:       {"Peak memory", "MiB", Reopened, cost},
	Reopen:           {"Clean reopen and first get", "ms", Cold, cost},
	GetFirst:         {"First 2,000 gets after an open", "gets/s", Cold, pairedRate},
	GetUncached:      {"Get, data ten times the cache", "gets/s", SmallCache, pairedRate},
	GetBesideWriter:  {"Get, beside a writer", "gets/s", Growing, pairedRate},
	ScanOverwritten:  {"Full scan, a tenth overwritten", "rows/s", Overwritten, pairedRate},
	ScanDeleted:      {"Full scan, a tenth deleted", "rows/s", Deleted, pairedRate},
	YCSBA:            {"YCSB A: 50% updates", "ops/s", Changing, pairedRate},
	YCSBB:            {"YCSB B: 5% updates", "ops/s", Changing, pairedRate},
	YCSBC:            {"YCSB C: only gets", "ops/s", Reopened, pairedRate},
	YCSBD:            {"YCSB D: the latest rows", "ops/s", Changing, pairedRate},
	YCSBE:            {"YCSB E: short scans", "ops/s", Changing, pairedRate},
	YCSBF:            {"YCSB F: read, modify, write", "ops/s", Changing, pairedRate},
	Overwrite:        {"Random overwrites", "rows/s", Empty, rate},
	OverwriteWritten: {"Bytes written, with overwrites", "MB", Empty, cost},
	PutBuffered:      {"One-row puts, buffered", "puts/s", Empty, rate},
	PutSynced:        {"One-row puts, synced", "puts/s", Empty, rate},
	PutSynced64:      {"One-row puts, synced, 64 writers", "puts/s", Empty, rate},
	Head:             {"Queue head after the deletes", "reads/s", Consumed, rate},
	HeadReopened:     {"Queue head after a reopen", "reads/s", ConsumedReopened, rate},
}

// Title names the metric for a reader.
func (m Metric) Title() string { return metrics[m].title }

// Unit is the unit of the metric's values.
func (m Metric) Unit() string { return metrics[m].unit }

// State is the state in which the metric is measured.
func (m Metric) State() State { return metrics[m].state }

// IsCost reports whether less is better.
func (m Metric) IsCost() bool { return metrics[m].kind == cost }

// IsPaired reports whether the engines take turns at short slices of the work, rather than each doing it once.
func (m Metric) IsPaired() bool { return metrics[m].kind == pairedRate }
