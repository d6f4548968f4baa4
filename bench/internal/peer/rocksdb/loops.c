//go:build rocksdb

#include "loops.h"

#include <string.h>

// The layouts of package kv, on a little-endian machine.

#define SIGN64 (1ull << 63)
#define MIN_FEED_VALUE 21
#define END_LEN 9

static inline uint32_t le32(bytes p) {
  uint32_t v;
  memcpy(&v, p, sizeof v);
  return v;
}

static inline uint64_t key64(bytes p) { return __builtin_bswap64(le64(p)) ^ SIGN64; }

static inline uint64_t uvarint(bytes *p) {
  uint64_t v = 0;
  for (int shift = 0;; shift += 7) {
    uint64_t b = *(*p)++;
    v |= (b & 0x7f) << shift;
    if (b < 0x80) return v;
  }
}

// add takes one pair, digests every byte of it, and reports whether more are wanted.
static inline int add(bench_sink *s, bytes key, size_t key_len, bytes v, size_t value_len) {
  bytes end = v + value_len;
  uint64_t h;
  switch (s->shape) {
    case SHAPE_FEED:
      if (value_len < MIN_FEED_VALUE) {
        s->firmware = text(v, value_len);
        return 1;
      }
      if (le32(v) <= s->now) return 1;
      v += 4;
      // fall through
    case SHAPE_SENSOR:
      h = fold(fold(fold(text(key, key_len - 9), ~key64(key + key_len - 8)), le64(v)), le64(v + 8));
      v += 16;
      h = fold(h, uvarint(&v));
      h = fold(fold(h, text(v, end - v)), s->firmware);
      break;
    case SHAPE_PROFILE: {
      uint64_t age = uvarint(&v);
      bytes bio = v + 1 + *v;
      h = fold(fold(fold(text(key, key_len), text(v + 1, *v)), age), text(bio, end - bio));
      break;
    }
    case SHAPE_CHAT:
      h = fold(fold(key64(key), (int32_t)(__builtin_bswap32(le32(key + 8)) ^ 1u << 31)), ~key64(key + 12));
      h = fold(h, uvarint(&v));
      h = fold(h, text(v, end - v));
      break;
    default:
      h = fold(fold(text(key, key_len - 9), key64(key + key_len - 8)), text(v, value_len));
  }
  s->sum += finalize(h);
  s->order += s->sum;
  return ++s->rows < s->limit;
}

// prefix_end is kv.AppendPrefixEnd, into a buffer of len + END_LEN bytes.
static void prefix_end(char *dst, const char *prefix, size_t len) {
  memcpy(dst, prefix, len);
  memset(dst + len, 0xff, END_LEN);
}

char *bench_commit(rocksdb_t *db, const rocksdb_writeoptions_t *options, rocksdb_writebatch_t *batch,
                   const bench_op *ops, size_t count, const char *data) {
  rocksdb_writebatch_clear(batch);
  const char *key = data;
  for (const bench_op *op = ops; op < ops + count; op++) {
    const char *value = data + op->key_end;
    size_t key_len = value - key;
    if (op->kind == KIND_SET) {
      rocksdb_writebatch_put(batch, key, key_len, value, op->value_end - op->key_end);
    } else if (op->kind == KIND_DELETE) {
      rocksdb_writebatch_delete(batch, key, key_len);
    } else {
      char end[key_len + END_LEN];
      prefix_end(end, key, key_len);
      rocksdb_writebatch_delete_range(batch, key, key_len, end, sizeof end);
    }
    key = data + op->value_end;
  }
  char *err = NULL;
  rocksdb_write(db, options, batch, &err);
  return err;
}

char *bench_get(rocksdb_t *db, const rocksdb_readoptions_t *options, const char *key, size_t key_len,
                bench_sink *sink) {
  char *err = NULL;
  rocksdb_pinnableslice_t *pinned = rocksdb_get_pinned(db, options, key, key_len, &err);
  if (pinned != NULL) {
    size_t value_len;
    const char *value = rocksdb_pinnableslice_value(pinned, &value_len);
    add(sink, (bytes)key, key_len, (bytes)value, value_len);
    rocksdb_pinnableslice_destroy(pinned);
  }
  return err;
}

char *bench_scan(rocksdb_iterator_t *it, const char *prefix, size_t prefix_len, int reverse, bench_sink *sink) {
  if (prefix_len == 0) {
    rocksdb_iter_seek_to_first(it);
  } else if (reverse) {
    char end[prefix_len + END_LEN];
    prefix_end(end, prefix, prefix_len);
    rocksdb_iter_seek_for_prev(it, end, sizeof end);
  } else {
    rocksdb_iter_seek(it, prefix, prefix_len);
  }
  while (rocksdb_iter_valid(it)) {
    size_t key_len, value_len;
    const char *key = rocksdb_iter_key(it, &key_len);
    if (prefix_len > 0 && (key_len < prefix_len || memcmp(key, prefix, prefix_len) != 0)) break;
    const char *value = rocksdb_iter_value(it, &value_len);
    if (!add(sink, (bytes)key, key_len, (bytes)value, value_len)) break;
    if (reverse) {
      rocksdb_iter_prev(it);
    } else {
      rocksdb_iter_next(it);
    }
  }
  char *err = NULL;
  rocksdb_iter_get_error(it, &err);
  return err;
}

char *bench_sum(rocksdb_iterator_t *it, double *sum) {
  double total = 0;
  for (rocksdb_iter_seek_to_first(it); rocksdb_iter_valid(it); rocksdb_iter_next(it)) {
    size_t value_len;
    double temp;
    memcpy(&temp, rocksdb_iter_value(it, &value_len), sizeof temp);
    total += temp;
  }
  *sum = total;
  char *err = NULL;
  rocksdb_iter_get_error(it, &err);
  return err;
}
