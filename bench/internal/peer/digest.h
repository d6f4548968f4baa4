// The twins of package data's shapes and digests, for the drivers whose loops are in C, on a little-endian machine.
// The go command does not watch this file: after changing it, build with -a.

#include <stdint.h>
#include <string.h>

#define PRIME 0x9e3779b97f4a7c15ull

enum { SHAPE_SENSOR, SHAPE_FEED, SHAPE_PROFILE, SHAPE_CHAT, SHAPE_LINES };

typedef const unsigned char *bytes;

static inline uint64_t le64(bytes p) {
  uint64_t v;
  memcpy(&v, p, sizeof v);
  return v;
}

static inline uint64_t fold(uint64_t h, uint64_t column) { return h * PRIME + column; }

static inline uint64_t text(bytes p, size_t n) {
  if (n >= 8) return le64(p) * 3 + le64(p + n - 8) + n;
  if (n > 0) return (uint64_t)p[0] << 24 | (uint64_t)p[n / 2] << 16 | (uint64_t)p[n - 1] << 8 | n;
  return 0;
}

static inline uint64_t finalize(uint64_t h) { return (h ^ h >> 32) * PRIME; }
