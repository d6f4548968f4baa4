// The parts of the driver that would cross from Go to C once a column.

#include <sqlite3.h>
#include <stdlib.h>

#include "../digest.h"

// The twin of data.Tally.
typedef struct {
  uint64_t rows, sum, order;
} sql_tally;

// A primary key. A table ignores the fields that it lacks.
typedef struct {
  const char *name;
  int name_len, shape;
  int64_t channel, bucket, clustering;
} sql_key;

// The regular columns of a row.
typedef struct {
  const char *label, *text;
  int label_len, text_len;
  double temp, humidity;
  int64_t number, expiry;
} sql_values;

// How much of the key a statement takes, as its first parameters.
enum { KEY_NONE, KEY_PARTITION, KEY_WHOLE };

// Each returns one of SQLite's result codes, and keeps no pointer.
int sql_put(sqlite3_stmt *s, sql_key key, sql_values values);
int sql_put_static(sqlite3_stmt *s, sql_key key, sql_values values);
int sql_read(sqlite3_stmt *s, sql_key key, int part, int64_t now, uint64_t limit, sql_tally *t);
