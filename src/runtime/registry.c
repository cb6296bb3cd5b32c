// Finds the kernels of an op by its name.
#include <assert.h>
#include <pthread.h>

#include "base/map.h"
#include "runtime/kernel.h"

extern const Kernel arithmetic_kernels[], banded_kernels[], box_kernels[], byte_kernels[],
    case_kernels[], collective_kernels[], control_kernels[], conv_kernels[], cross_kernels[],
    ctc_kernels[], drawing_kernels[], elementwise_kernels[], expect_kernels[], fft_kernels[],
    fingerprint_kernels[], hybrid_kernels[], indexing_kernels[], layer_kernels[], layout_kernels[],
    linalg_kernels[], list_kernels[], matmul_kernels[], numeral_kernels[], offload_kernels[],
    order_kernels[], parallel_kernels[], perturb_kernels[], pipeline_kernels[], pool_kernels[],
    print_kernels[], quantized_kernels[], quantized_lstm_kernels[], ragged_kernels[],
    random_kernels[], reduce_kernels[], regex_kernels[], resize_kernels[], row_kernels[],
    norm_kernels[], sampler_kernels[], schur_kernels[], sequence_kernels[], shape_kernels[],
    step_kernels[], stream_kernels[], string_kernels[], table_kernels[], variable_kernels[],
    variant_kernels[];
extern const Kernel hadamard_kernels[], projection_kernels[], tuned_hadamard_kernels[];
extern const Kernel tuned_elementwise_kernel, tuned_attention_kernels[], tuned_byte_kernels[],
    tuned_chain_kernels[], tuned_conv_kernels[], tuned_fft_kernels[], tuned_indexing_kernels[],
    tuned_linalg_kernels[], tuned_loop_kernels[], tuned_order_kernels[], tuned_pool_kernels[],
    tuned_product_kernels[], tuned_random_kernels[], tuned_resize_kernels[], tuned_row_kernels[],
    tuned_norm_kernels[];

extern const Kernel code_point_kernels[], fast_bert_kernels[], json_example_kernels[],
    normalize_kernels[], script_kernels[], tokenizer_kernels[], csv_kernels[], example_kernels[],
    image_kernels[], jpeg_kernels[], mfcc_kernels[], png_kernels[], string_coding_kernels[],
    tensor_coding_kernels[], wav_kernels[];

// Of the ops that read and write what a server is fed.
static const Kernel *const input_tables[] = {
#ifdef TRESTLE_TEXT
    code_point_kernels,    fast_bert_kernels,     normalize_kernels,    script_kernels,
    tokenizer_kernels,
#endif
#ifdef TRESTLE_IMAGES
    image_kernels,         jpeg_kernels,          png_kernels,
#endif
    csv_kernels,           example_kernels,       json_example_kernels, mfcc_kernels,
    string_coding_kernels, tensor_coding_kernels, wav_kernels,
};

static const Kernel *const tables[] = {
#ifdef TRESTLE_TEXT
    case_kernels,        regex_kernels,
#endif
    arithmetic_kernels,  box_kernels,         byte_kernels,
    step_kernels,        collective_kernels,  control_kernels,
    conv_kernels,        elementwise_kernels, expect_kernels,
    fft_kernels,         indexing_kernels,    layer_kernels,
    layout_kernels,      linalg_kernels,      list_kernels,
    matmul_kernels,      offload_kernels,     order_kernels,
    parallel_kernels,    perturb_kernels,     pipeline_kernels,
    pool_kernels,        projection_kernels,  hadamard_kernels,
    quantized_kernels,   hybrid_kernels,      quantized_lstm_kernels,
    random_kernels,      reduce_kernels,      resize_kernels,
    row_kernels,         norm_kernels,        shape_kernels,
    stream_kernels,      string_kernels,      numeral_kernels,
    table_kernels,       variable_kernels,    banded_kernels,
    cross_kernels,       ctc_kernels,         drawing_kernels,
    fingerprint_kernels, print_kernels,       ragged_kernels,
    sampler_kernels,     schur_kernels,       sequence_kernels,
    variant_kernels,
};

static const Kernel *const tuned_tables[] = {
    tuned_attention_kernels, tuned_byte_kernels,     tuned_chain_kernels,   tuned_conv_kernels,
    tuned_fft_kernels,       tuned_indexing_kernels, tuned_linalg_kernels,  tuned_loop_kernels,
    tuned_order_kernels,     tuned_pool_kernels,     tuned_product_kernels, tuned_random_kernels,
    tuned_resize_kernels,    tuned_row_kernels,      tuned_norm_kernels,    tuned_hadamard_kernels};

// Hash tables with linear probing, which are filled on first use.
enum { BUCKETS = 1024 };
static const Kernel *by_name[BUCKETS], *tuned_by_name[BUCKETS];

static const Kernel **bucket_of(const Kernel **buckets, const char *name) {
  uint64_t at = hash_bytes(name, strlen(name)) % BUCKETS;
  while (buckets[at] && strcmp(buckets[at]->name, name) != 0) at = (at + 1) % BUCKETS;
  return &buckets[at];
}

static void add_table(const Kernel **buckets, const Kernel *row) {
  for (; row->name; row++) {
    assert(!*bucket_of(buckets, row->name));
    *bucket_of(buckets, row->name) = row;
  }
}

static void add_tables(void) {
  for (int i = 0; i < COUNT_OF(tables); i++) add_table(by_name, tables[i]);
  for (int i = 0; i < COUNT_OF(input_tables); i++) add_table(by_name, input_tables[i]);
  for (int i = 0; i < COUNT_OF(tuned_tables); i++) add_table(tuned_by_name, tuned_tables[i]);
}

static const Kernel *find(const Kernel **buckets, const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_tables);
  return *bucket_of(buckets, name);
}

const Kernel *find_kernel(const char *name) { return find(by_name, name); }

const Kernel *find_tuned_kernel(const char *name) {
  const Kernel *tuned = find(tuned_by_name, name), *kernel = tuned ? NULL : find_kernel(name);
  return kernel && kernel->elementwise_arity ? &tuned_elementwise_kernel : tuned;
}
