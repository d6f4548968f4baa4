// Package engine is Ringstone: an embedded database with the data model of
// Cassandra and DynamoDB. A partition key says where rows live, and a clustering
// key says how they are sorted.
//
// [Open] opens a database in a folder, and [OpenTable] binds a struct type to one of its
// tables. A [Table] puts and gets rows, and its Partition, Route, Tokens and Scan methods
// begin a [Query]. [Table.In] scopes these calls to a [Batch] or a [Snapshot], and
// [DB.Transact] runs them in a transaction. Programs that do not know their tables until
// run time use [DB.Table], which works the same way but represents rows as slices of values.
//
// Writes are upserts of individual cells, a cell being one column of one row. By default
// a write returns once it would survive a power loss, and [If] makes it conditional. Every read
// sees the database at one point in time, and never sees part of a commit.
//
// For many small reads, [Table.Reader] keeps its set-up from call to call, and [Table.GetMany]
// reads a list of keys. For large ones, [Query.Rows] streams rows; [Query.Where] filters them;
// [Query.Select] chooses columns; [Query.Count], [Query.Sum], [Query.Min] and [Query.Max] summarize;
// [Query.EachBatch] returns columns as slices; and [Query.Parallel] uses several cores.
//
// # Structs
//
// Each exported field is a column. Its tag is `ringstone:"name,option,..."`, or
// `ringstone:"-"` to leave it out; the name defaults to the field's in snake_case.
// Key columns are ordered as their fields are. The options are:
//
//	partition    a column of the partition key
//	routing      a partition column that is hashed; by default all are
//	clustering   a column of the clustering key
//	desc         a clustering column that sorts from high to low
//	static       a column with one value for the whole partition
//	type=T       the column's type, in place of the default
//	json         store the field as JSON
//	marshaled    use the type's marshaling methods, even if the stored column does not
//	raw          never use the type's marshaling methods
//
// The fields of an embedded struct are treated as fields of the outer struct. [OpenTable]
// rejects an embedded struct that has unexported state, such as netip.Prefix, unless it is
// tagged "-". Give such a field a name to store it.
//
// Each Go type has a default column type, and a tag can choose one of the others:
//
//	Go type              default    also
//	string               text       ascii, decimal, uuid, timeuuid, inet
//	[]byte               blob
//	bool                 boolean
//	int8                 tinyint    any integer type
//	int16, uint8         smallint   any integer type
//	int32, uint16        int        any integer type
//	int, int64, uint32   bigint     any integer type
//	uint, uint64         uint64     any integer type
//	big.Int              varint     any integer type
//	time.Duration        bigint     any integer type, time, duration
//	float32              float
//	float64              double
//	big.Float            decimal
//	time.Time            instant    timestamp, date
//	[16]byte             uuid       timeuuid, blob
//	[N]byte              blob
//	netip.Addr           inet
//	sql.Null[T]          as T
//	[]T                  list<T>    set; vector<float, n> for []float32
//	[N]float32           vector     list<float>
//	[N]T                 list<T>
//	map[K]struct{}       set<K>
//	map[K]V              map<K, V>
//	a struct             struct     tuple
//
// A [keycodec.CalendarDuration] is a duration. The other Null types of package sql bind as
// sql.Null[T] does, and so does any like them, such as uuid.NullUUID and decimal.NullDecimal.
//
// A named type binds like its underlying type, unless it is marshaled. A non-key field may
// be a pointer, in which nil stands for null; any other field reads null as its zero value.
// Times are returned in UTC. A value that its column cannot hold exactly is rejected.
//
// A non-key integer field may also have the type counter. [RowRef.Add] changes a counter;
// the Put of a struct only sets its initial value.
//
// Slices, arrays and maps nest, and their elements bind as fields do, but are never null.
// A tag may give the whole type, as in type=map<text,frozen<list<int>>>, and there a string
// key can also be a blob. A nil slice or map is null, and so is an empty one unless its
// column is frozen, as it is in a key or a nested struct.
//
// # Nested structs
//
// A field that is a struct is one column, of a user-defined type that is named after the Go type.
// Its fields bind by name, and take the options type, json, marshaled and raw. With type=tuple,
// or a whole type such as type=tuple<int,text>, they bind by position. A nested struct cannot
// hold itself, or have an unexported field unless that is tagged "-".
//
// [OpenTable] adds a nested struct's new fields to its stored type, and they are null in the
// existing rows. In a key, a new field must be able to be null, as a pointer can. A program whose
// struct lacks a stored field writes null for it, except that [RowRef.Modify] keeps it.
//
// # JSON
//
// The option json stores any other value outside the key as text, through package encoding/json.
// A value is rejected if that would drop an unexported field or alter a string. A number
// within an interface reads back as a float64, or as a json.Number if a float64 would change it.
//
// # Marshaled types
//
// A named type is marshaled if it has Value and Scan methods, as in database/sql, or else
// MarshalText and UnmarshalText, or else, unless it is a number, MarshalBinary and UnmarshalBinary.
// What is stored is the output of those methods, whether the value is a field, an element, a
// key, a bound or an entry in [Columns]. The column's type is text, blob, or the type that
// Value returns; a struct named Decimal gets a decimal. Keys sort, and bounds and conditions
// compare, by the stored form, which for a netip.Prefix or a big.Rat is text.
//
// A string, a number or a collection of them could also be stored without its methods, so a column
// that is created for such a type has [Column.Marshaled] set. In any other column its methods are
// called only if the field is tagged marshaled. A struct, and any field of a nested struct, needs
// no such mark. Methods are not called for a counter, a time, an address, a big.Int, a big.Float
// or a [16]byte, nor those that a struct could have from one of several fields by embedding it.
// In a key, a number that marshals to text is stored as a number, to keep its order, unless it
// is tagged marshaled.
//
// If a method fails or panics, or a written value cannot be unmarshaled again, the call fails
// with [ErrBadValue]. As an exception, a zero field that cannot be marshaled is stored as null.
// No column is created for a type that can marshal but not unmarshal, except for a number
// with MarshalText, which is stored as a number.
//
// # Keys
//
// A call that takes a key takes the partition columns' values and then the
// clustering columns', each as a Go value that a field could be or that [keycodec.Type.ValueOf] accepts. For
// a marshaled field, a plain value such as a constant is converted to the field's type and
// then marshaled, while a [keycodec.Value] is taken as the stored form.
//
// # Concurrency
//
// A DB, a Table, a Query and a Snapshot are safe for concurrent use by multiple goroutines.
// A Batch, a Tx, a Cursor and a Reader must be used by one goroutine at a time.
package engine
