// Gives each image op the format that is asked for, or that its GPU runs fastest, between
// transpositions.
//
//   %0 = "tf.Conv2D"(%x, %w) {data_format = "NHWC"}
//   =>
//   %t = "tf.Conv2D"("tf.Transpose"(%x, [0, 3, 1, 2]), %w) {data_format = "NCHW"}
//   %0 = "tf.Transpose"(%t, [0, 2, 3, 1])
#include "dialects/tf_type/attrs.h"
#include "passes/tf/layout.h"
#include "rewrite/pass.h"

enum { FIRST_TENSOR_CORE_CAPABILITY = 7 };

typedef struct {
  bool exist, have_tensor_cores;
} Gpus;

// `tf.devices` on the module is a list of names, or a dictionary from names to metadata.
static Gpus find_gpus(const Op *function) {
  Attr devices = op_parent(function) ? op_attr(op_parent(function), "tf.devices") : NULL;
  Gpus gpus = {false, attr_is(devices, ATTR_DICT)};
  if (!devices) return gpus;
  FOR_EACH(name, devices->items)
    gpus.exist |= attr_is(name, ATTR_STRING) && strstr(name->text.data, "GPU:");
  FOR_EACH(device, devices->entries) {
    if (!strstr(device.name, "GPU:")) continue;
    gpus.exist = true;
    gpus.have_tensor_cores &= attr_is_dialect(device.value, TF_GPU_METADATA_ATTR) &&
                              tf_gpu_metadata_major(device.value) >= FIRST_TENSOR_CORE_CAPABILITY;
  }
  return gpus;
}

static bool are_all_one(Attr list) {
  FOR_EACH(item, list->items) {
    if (item->integer != 1) return false;
  }
  return true;
}

// With a filter of one pixel, or one as large as the image, NHWC makes it a product of matrices.
static bool is_matrix_product(const Op *conv) {
  Type image = operand_type(conv, 0), filter = operand_type(conv, 1);
  bool is_pointwise = true, is_global = attr_is_string(op_attr(conv, "padding"), "VALID");
  for (int i = 0; i < 2; i++) {
    is_pointwise &= type_dim(filter, i) == 1;
    is_global &= type_dim(filter, i) != DYNAMIC &&
                 type_dim(filter, i) == type_dim(image, tf_spatial_axis(conv, i));
  }
  return (is_pointwise || is_global) && are_all_one(op_attr(conv, "strides")) &&
         are_all_one(op_attr(conv, "dilations"));
}

static bool prefers_channels_first(const Op *op, Gpus gpus) {
  DType dtype = type_dtype(result_type(op, 0));
  bool is_elsewhere = tf_device(op).size && !strstr(tf_device(op).data, "GPU");
  if (!gpus.exist || is_elsewhere || (dtype != DT_F16 && dtype != DT_F32) ||
      (op->id == OP_TF_FusedBatchNormV3 && !op_bool(op, "is_training")))
    return tf_is_channels_first(op);
  if (op->id == OP_TF_MaxPool) return true;
  if (op->id == OP_TF_BiasAdd || (dtype == DT_F16 && gpus.have_tensor_cores)) return false;
  return op->id != OP_TF_Conv2D || !is_matrix_product(op);
}

// The gradients of a convolution take a list of sizes.
static void switch_sizes(Builder *builder, Op *op) {
  if (op->id != OP_TF_Conv2DBackpropInput && op->id != OP_TF_Conv2DBackpropFilter) return;
  int index = op->id == OP_TF_Conv2DBackpropFilter;
  Attr target = attr_string(op->context, tf_is_channels_first(op) ? "NHWC" : "NCHW");
  op_set_operand(op, index,
                 build(builder, OP_TF_DataFormatVecPermute, VALUES(op_operand(op, index)),
                       operand_type(op, index),
                       ATTRS({"src_format", op_attr(op, "data_format")}, {"dst_format", target})));
}

static void switch_format(Arena *scratch, Op *op, LayoutImages images) {
  Builder before = builder_before(op), after = builder_after(op);
  switch_sizes(&before, op);
  Ints order = layout_switching_order(op);
  Value *forth = tf_const_ints(&before, DT_I64, order);
  for (int i = 0; i < op->operands.count; i++) {
    if (!(images.operands >> i & 1)) continue;
    Type type = layout_permuted_type(scratch, operand_type(op, i), order);
    op_set_operand(
        op, i, build(&before, OP_TF_Transpose, VALUES(op_operand(op, i), forth), type, NO_ATTRS));
  }
  op_set_attr(op, "explicit_paddings", op_attr(op, "explicit_paddings"));
  layout_switch_attrs(scratch, op);
  if (images.results)
    layout_transpose_result(scratch, &after, op_result(op, 0),
                            tf_const_ints(&after, DT_I64, layout_switching_order(op)));
}

static bool run_layout_assignment(PassRun *run) {
  const char *forced = option_string(run, "force-data-format");
  Gpus gpus = find_gpus(run->op);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    LayoutImages images = layout_images(op);
    if (!images.operands) continue;
    bool channels_first = *forced ? strcmp(forced, "NCHW") == 0 : prefers_channels_first(op, gpus);
    if (channels_first != tf_is_channels_first(op)) switch_format(run->scratch, op, images);
  }
  return true;
}

#define FORCED_FORMAT_OPTION                                                                       \
  {                                                                                                \
    "force-data-format", OPTION_STRING, NULL, "The format for every op, whatever its device",      \
        "NHWC|NCHW"                                                                                \
  }

const Pass layout_assignment_pass = {
    .name = "tf-layout-assignment",
    .summary = "Give image ops the data format that suits their device",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(FORCED_FORMAT_OPTION),
    .run = run_layout_assignment,
};

static void expand_layout_optimization(PassRun *run, Buffer *text) {
  const char *forced = option_string(run, "force-data-format");
  const char *folds = option_flag(run, "skip-fold-transpose-in-ops") ? "false" : "true";
  buffer_printf(text, "tf-layout-assignment{%s%s},", *forced ? "force-data-format=" : "", forced);
  buffer_printf(text,
                "tf-move-transposes{direction=begin},tf-move-transposes{direction=end "
                "fold-transpose-in-ops=%s}",
                folds);
}

const Pass layout_optimization_pipeline = {
    .name = "tf-layout-optimization",
    .summary = "Assign data formats, and cancel the transpositions between ops",
    .options = PASS_OPTIONS(FORCED_FORMAT_OPTION,
                            {"skip-fold-transpose-in-ops", OPTION_FLAG, NULL,
                             "Move transpositions across element-wise ops only", NULL}),
    .expand = expand_layout_optimization,
};
