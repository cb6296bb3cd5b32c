// The hashes that TensorFlow's ops put strings into buckets with. Trained models depend on each
// bit.
#include "runtime/reference/text.h"

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f;

static uint64_t fetch(const char *bytes, size_t count) {
  uint64_t word = 0;
  if (count) memcpy(&word, bytes, count);
  return word;
}
static uint64_t word(const char *bytes) { return fetch(bytes, 8); }
static uint64_t right(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }
static uint64_t mix(uint64_t x) { return x ^ x >> 47; }
static uint64_t blend(uint64_t u, uint64_t v, uint64_t factor) {
  return mix((v ^ mix((u ^ v) * factor)) * factor) * factor;
}

static uint64_t hash_short(const char *s, size_t size) {
  uint64_t factor = K2 + size * 2;
  if (size >= 8) {
    uint64_t a = word(s) + K2, b = word(s + size - 8);
    return blend(right(b, 37) * factor + a, (right(a, 25) + b) * factor, factor);
  }
  if (size >= 4) return blend(size + (fetch(s, 4) << 3), fetch(s + size - 4, 4), factor);
  if (!size) return K2;
  uint64_t y = fetch(s, 1) + (fetch(s + size / 2, 1) << 8),
           z = size + (fetch(s + size - 1, 1) << 2);
  return mix(y * K2 ^ z * K0) * K2;
}

static uint64_t hash_medium(const char *s, size_t size) {
  const char *end = s + size;
  uint64_t factor = K2 + size * 2, a = word(s) * (size <= 32 ? K1 : K2), b = word(s + 8);
  uint64_t c = word(end - 8) * factor, y = right(a + b, 43) + right(c, 30) + word(end - 16) * K2;
  uint64_t z = blend(y, a + right(b + K2, 18) + c, factor);
  if (size <= 32) return z;
  uint64_t e = word(s + 16) * factor, f = word(s + 24);
  uint64_t g = (y + word(end - 32)) * factor, h = (z + word(end - 24)) * factor;
  return blend(right(e + f, 43) + right(g, 30) + h, e + right(f + a, 18) + g, factor);
}

typedef struct {
  uint64_t x, y, z, v[2], w[2];
} Farm;

static void absorb_half(const char *s, uint64_t a, uint64_t b, uint64_t *pair) {
  a += word(s);
  uint64_t sum = a + word(s + 8) + word(s + 16);
  pair[0] = sum + word(s + 24);
  pair[1] = right(b + a + word(s + 24), 21) + right(sum, 44) + a;
}

static void absorb(Farm *farm, const char *s, uint64_t factor, uint64_t weight) {
  uint64_t x =
      right(farm->x + farm->y + farm->v[0] + word(s + 8), 37) * factor ^ farm->w[1] * weight;
  farm->y =
      right(farm->y + farm->v[1] + word(s + 48), 42) * factor + farm->v[0] * weight + word(s + 40);
  farm->x = right(farm->z + farm->w[0], 33) * factor;
  farm->z = x;
  absorb_half(s, farm->v[1] * factor, x + farm->w[0], farm->v);
  absorb_half(s + 32, farm->x + farm->w[1], farm->y + word(s + 16), farm->w);
}

uint64_t farm_fingerprint(Str text) {
  const char *s = text.data;
  if (text.size <= 64) return (text.size <= 16 ? hash_short : hash_medium)(s, text.size);
  Farm farm = {.x = 81 * K2 + word(s), .y = 81 * K1 + 113};
  farm.z = mix(farm.y * K2 + 113) * K2;
  for (size_t i = 0; i < (text.size - 1) / 64; i++) absorb(&farm, s + 64 * i, K1, 1);
  uint64_t factor = K1 + (farm.z & 0xff) * 2;
  farm.w[0] += (text.size - 1) % 64;
  farm.v[0] += farm.w[0];
  farm.w[0] += farm.v[0];
  absorb(&farm, s + text.size - 64, factor, 9);
  return blend(blend(farm.v[0], farm.w[0], factor) + mix(farm.y) * K0 + farm.z,
               blend(farm.v[1], farm.w[1], factor) + farm.x, factor);
}

static void sip_rounds(uint64_t *v, int count) {
  while (count--) {
    v[0] += v[1], v[1] = right(v[1], 51) ^ v[0], v[0] = right(v[0], 32);
    v[2] += v[3], v[3] = right(v[3], 48) ^ v[2];
    v[0] += v[3], v[3] = right(v[3], 43) ^ v[0];
    v[2] += v[1], v[1] = right(v[1], 47) ^ v[2], v[2] = right(v[2], 32);
  }
}

uint64_t sip_hash(const uint64_t *key, Str text) {
  uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                   key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  for (size_t at = 0; at <= text.size; at += 8) {
    size_t left = text.size - at;
    uint64_t block =
        left >= 8 ? word(text.data + at) : fetch(text.data + at, left) | text.size << 56;
    v[3] ^= block;
    sip_rounds(v, 2);
    v[0] ^= block;
  }
  v[2] ^= 0xff;
  sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}
