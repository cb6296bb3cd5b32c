// The hashes of the rows of a matrix.
#include "runtime/reference/text.h"
#include "runtime/storage.h"

// MurmurHash64A, with TensorFlow's seed.
static uint64_t murmur_hash(Str text) {
  const uint64_t factor = 0xc6a4a7935bd1e995;
  uint64_t hash = 0xDECAFCAFFE ^ text.size * factor;
  for (size_t at = 0; at < text.size; at += 8) {
    uint64_t word = 0;
    bool is_whole = text.size - at >= 8;
    memcpy(&word, text.data + at, is_whole ? 8 : text.size - at);
    if (is_whole) word = (word * factor ^ word * factor >> 47) * factor;
    hash = (hash ^ word) * factor;
  }
  hash = (hash ^ hash >> 47) * factor;
  return hash ^ hash >> 47;
}

static void fingerprint_shape(Call *call) {
  if (!is_plain_data(call->in[0]->dtype)) call_refuse_dtype(call, call->in[0]->dtype);
  call_result(call, 0, DT_U64, INTS(call_ranked(call, 0, 2).items[0]));
}

static void fingerprint(Call *call) {
  const Tensor *x = call->in[0];
  uint64_t (*hash)(Str) = param_bool(call->params, "murmur") ? murmur_hash : farm_fingerprint;
  int64_t width = x->shape.dims[1];
  uint64_t *results = call->out[0]->data;
  uint64_t *own = x->dtype == DT_STRING ? BUFFER(call, uint64_t, width) : NULL;
  for (int64_t row = 0; row < x->shape.dims[0]; row++) {
    const void *start = width ? element_at(x, row * width) : "";
    for (int64_t i = 0; own && i < width; i++) own[i] = hash(((const Str *)start)[i]);
    Str bytes = own ? (Str){(const char *)own, width * sizeof *own}
                    : (Str){start, width * dtype_size(x->dtype)};
    results[row] = own && width == 1 ? own[0] : hash(bytes);
  }
}

const Kernel fingerprint_kernels[] = {
    {"exec.fingerprint", fingerprint_shape, fingerprint, .takes_unranked = true},
    {0},
};
