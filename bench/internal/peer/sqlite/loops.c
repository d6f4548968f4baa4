//go:build sqlite

#include "loops.h"

// A bind fails only for a wrong index or a running statement. Its parameter is then NULL,
// so a write fails or a read's checksum is wrong.

// bind_key returns the index of the next parameter.
static inline int bind_key(sqlite3_stmt *s, const sql_key *key, int part) {
  int i = 1;
  if (part == KEY_NONE) return i;
  if (key->shape == SHAPE_CHAT) {
    sqlite3_bind_int64(s, i++, key->channel);
    sqlite3_bind_int64(s, i++, key->bucket);
  } else {
    sqlite3_bind_text(s, i++, key->name, key->name_len, SQLITE_STATIC);
  }
  if (part == KEY_WHOLE && key->shape != SHAPE_PROFILE) sqlite3_bind_int64(s, i++, key->clustering);
  return i;
}

// finish returns the error of the last step, if any, and drops the pointers into Go's memory.
static inline int finish(sqlite3_stmt *s) {
  int code = sqlite3_reset(s);
  sqlite3_clear_bindings(s);
  return code;
}

int sql_put(sqlite3_stmt *s, sql_key key, sql_values v) {
  int i = bind_key(s, &key, KEY_WHOLE);
  if (key.shape == SHAPE_SENSOR || key.shape == SHAPE_FEED) {
    sqlite3_bind_double(s, i++, v.temp);
    sqlite3_bind_double(s, i++, v.humidity);
  }
  if (key.shape == SHAPE_PROFILE) sqlite3_bind_text(s, i++, v.label, v.label_len, SQLITE_STATIC);
  sqlite3_bind_int64(s, i++, v.number);
  sqlite3_bind_text(s, i++, v.text, v.text_len, SQLITE_STATIC);
  if (key.shape == SHAPE_FEED) sqlite3_bind_int64(s, i, v.expiry);
  sqlite3_step(s);
  return finish(s);
}

int sql_put_static(sqlite3_stmt *s, sql_key key, sql_values v) {
  int i = bind_key(s, &key, KEY_PARTITION);
  sqlite3_bind_text(s, i, v.label, v.label_len, SQLITE_STATIC);
  sqlite3_step(s);
  return finish(s);
}

// text_at digests every byte. It asks for a blob, because asking for text copies it to add a terminator.
static inline uint64_t text_at(sqlite3_stmt *s, int column) {
  sqlite3_value *value = sqlite3_column_value(s, column);
  bytes p = sqlite3_value_blob(value);
  return text(p, sqlite3_value_bytes(value));
}

static inline uint64_t int_at(sqlite3_stmt *s, int column) { return sqlite3_column_int64(s, column); }

static inline uint64_t double_at(sqlite3_stmt *s, int column) {
  double v = sqlite3_column_double(s, column);
  return le64((bytes)&v);
}

static inline uint64_t digest(sqlite3_stmt *s, int shape) {
  uint64_t h;
  switch (shape) {
    case SHAPE_PROFILE:
      h = fold(fold(text_at(s, 0), text_at(s, 1)), int_at(s, 2));
      return finalize(fold(h, text_at(s, 3)));
    case SHAPE_CHAT:
      h = fold(fold(int_at(s, 0), int_at(s, 1)), int_at(s, 2));
      return finalize(fold(fold(h, int_at(s, 3)), text_at(s, 4)));
    default:
      h = fold(fold(text_at(s, 0), int_at(s, 1)), double_at(s, 2));
      h = fold(fold(fold(h, double_at(s, 3)), int_at(s, 4)), text_at(s, 5));
      return finalize(fold(h, shape == SHAPE_FEED ? text_at(s, 6) : 0));
  }
}

int sql_read(sqlite3_stmt *s, sql_key key, int part, int64_t now, uint64_t limit, sql_tally *t) {
  int i = bind_key(s, &key, part);
  if (key.shape == SHAPE_FEED) sqlite3_bind_int64(s, i, now);
  for (; limit > 0 && sqlite3_step(s) == SQLITE_ROW; limit--) {
    t->rows++;
    t->sum += digest(s, key.shape);
    t->order += t->sum;
  }
  return finish(s);
}
