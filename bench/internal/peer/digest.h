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

static inline uint64_t le16(bytes p) {
  uint16_t v;
  memcpy(&v, p, sizeof v);
  return v;
}

static inline uint64_t fold(uint64_t h, uint64_t column) { return h * PRIME + column; }

// text is data.Bytes.
static inline uint64_t text(bytes p, size_t n) {
  if (n >= 8) {
    uint64_t sum = 0, weighted = 0;
    for (size_t i = 0; i + 8 < n; i += 8) {
      sum += le64(p + i);
      weighted += sum;
    }
    sum += le64(p + n - 8);
    weighted += sum;
    return fold(2 * weighted, sum) + n;
  }
  if (n >= 2) {
    size_t last = n - 2;
    uint64_t word = le16(p);
    word |= le16(p + last / 2) << 16;
    word |= le16(p + (last + 1) / 2) << 32;
    word |= le16(p + last) << 48;
    return fold(n, word);
  }
  if (n == 1) return fold(1, p[0]);
  return 0;
}

static inline uint64_t finalize(uint64_t h) { return (h ^ h >> 32) * PRIME; }
