// Package engine is Ringstone: an embedded database with the data model of
// Cassandra and DynamoDB. A partition key says where rows live, and a clustering
// key says how they are sorted.
//
// [Open] a folder, and bind a struct to a table with [OpenTable]. A [Table] puts
// and gets rows; its Partition, Route, Tokens and Scan methods begin a [Query].
// [Table.In] makes any of these a part of a [Batch] or a [Snapshot], and the context
// of [DB.Transact] a part of a transaction. Programs that learn their tables at run
// time use [DB.Table], whose rows are slices of values, in just the same way.
//
// Writes are upserts, cell by cell, and by default return once they would survive
// a power loss. Every read sees whole commits, at one point in time.
//
// # Structs
//
// Each exported field is a column. Its tag is `ringstone:"name,option,..."`, or
// `ringstone:"-"` to leave it out; the name defaults to the field's in snake_case.
// The order of the key's columns is that of the fields. The options are:
//
//	partition    a column of the partition key
//	routing      a partition column that is hashed; by default all are
//	clustering   a column of the clustering key
//	desc         a clustering column that sorts from high to low
//	static       a column with one value for the whole partition
//	type=T       the column's type, in place of the default
//	marshaled    use the type's methods, even if the stored column does not
//	raw          never use the type's methods
//
// The fields of an embedded struct count as the row's own. [OpenTable] refuses one that
// has unexported state, such as netip.Prefix, unless that is tagged to be left out.
//
// The types are:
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
//	*big.Int             varint     any integer type
//	time.Duration        bigint     any integer type, time
//	float32              float
//	float64              double
//	time.Time            instant    timestamp, date
//	[16]byte             uuid       timeuuid
//	netip.Addr           inet
//	[]T                  list<T>    set
//	map[K]struct{}       set<K>
//	map[K]V              map<K, V>
//
// A named type binds as its underlying type does, unless it is marshaled. Outside the
// key so does a pointer, with nil for null; null reads as zero in any other field.
// Times come back in UTC. A value that its column cannot hold exactly is refused.
//
// Outside the key, counter is an integer type too. [RowRef.Add] changes it, and
// the Put of a struct gives it only its first value.
//
// Slices and maps nest, and their elements bind as fields do, but are never null
// or a pointer other than *big.Int. A tag may give the whole type, as in
// type=map<text,frozen<list<int>>>, and there a string key can also be a blob. A
// nil slice or map is null, and so is an empty one unless its column is frozen.
//
// # Marshaled types
//
// A named string, number, boolean, slice or map that has Value and Scan methods, as
// for database/sql, or else MarshalText and UnmarshalText, is stored as they spell it.
// That holds for a field, an element, a key, a bound and a value in [Columns]. The
// column is text, or has the type of what Value returns for zero or one. Keys sort,
// and bounds and prefixes compare, by what is stored.
//
// Such a column is [Column.Marshaled] from when it is made. In any other, the methods
// are called only if the field is tagged marshaled. Nor are they called for a counter,
// a time, an address, a big.Int or a [16]byte. In a key, a number whose methods give
// text stays a number, and so keeps its order, unless it is tagged marshaled.
//
// A method that fails or panics gives [ErrBadValue], as does writing a value that its
// type cannot read back, but a zero field that cannot be marshaled is stored as null.
// A new column is refused for a type that has only the writing half of a pair, except
// for a number with MarshalText, which stays a number.
//
// # Keys
//
// A call that takes a key takes the partition columns' values and then the
// clustering columns', each as a Go value that [keycodec.Type.ValueOf] accepts. For
// a marshaled field, a plain value such as a constant stands for one of the field's
// type, and a [keycodec.Value] for what is stored.
//
// # Concurrency
//
// A DB, a Table, a Query and a Snapshot are safe for concurrent use. A Batch, a Tx
// and a Cursor are for one goroutine at a time.
package engine
