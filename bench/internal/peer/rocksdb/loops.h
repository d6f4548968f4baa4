// The parts of the driver that would cross from Go to C once a row.

#include <rocksdb/c.h>
#include <stdint.h>
#include <stdlib.h>

#include "../digest.h"

// The values of kv.Kind.
enum { KIND_SET, KIND_DELETE, KIND_DELETE_PREFIX };

// The layout of kv.Op.
typedef struct {
  uint32_t kind, key_end, value_end;
} bench_op;

// The twin of kv.Sink.
typedef struct {
  uint64_t rows, sum, order, limit, firmware;
  uint32_t shape, now;
} bench_sink;

// Each returns NULL, or an error message for the caller to free.
char *bench_commit(rocksdb_t *db, const rocksdb_writeoptions_t *options, rocksdb_writebatch_t *batch,
                   const bench_op *ops, size_t count, const char *data);
char *bench_get(rocksdb_t *db, const rocksdb_readoptions_t *options, const char *key, size_t key_len,
                bench_sink *sink);
char *bench_scan(rocksdb_iterator_t *it, const char *prefix, size_t prefix_len, int reverse, bench_sink *sink);
char *bench_sum(rocksdb_iterator_t *it, double *sum);
