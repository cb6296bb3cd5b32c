// TFLite_Detection_PostProcess, the last op of an SSD detector: it decodes a box for each anchor,
// suppresses the boxes that overlap better ones, and lists the rest with their classes and scores.
//
// The fast form suppresses once, by each anchor's best score, and gives each survivor a row for
// each of its best classes. The regular form suppresses in each class, and keeps the best of all.
// Rows that are not needed hold zeros.
#include "convert/tfl_to_exec/custom.h"

typedef struct {
  Builder *builder;
  const FlexValue *options;
  int max_detections, class_count, classes_per_detection;
  Value *scores; // [anchors, classes]
  Value *boxes;  // [anchors, 4]
} Detector;

typedef struct {
  Value *anchors, *classes; // Of each row. The anchor of an unused one is -1.
  Value *count;
} Detections;

static Value *columns(Builder *builder, Value *matrix, Value *first, int64_t count) {
  Value *begin = exec_join(builder, VALUES(exec_int(builder, 0), first));
  return EXEC(builder, slice, matrix, begin, exec_ints(builder, INTS(-1, count)));
}

// Columns `first` and `first + 1`, which are for y and x, in double precision.
static Value *pair_at(Builder *builder, Value *matrix, int first) {
  return exec_cast(builder, columns(builder, matrix, exec_int(builder, first), 2), DT_F64);
}

static Value *scales(const Detector *detector, const char *y, const char *x) {
  Type type = type_tensor(type_of_dtype(detector->builder->context, DT_F64), INTS(2));
  double pair[] = {(float)custom_option(detector->options, y, 0),
                   (float)custom_option(detector->options, x, 0)};
  return exec_const(detector->builder, attr_dense_floats(type, pair));
}

// From (y, x, height, width), relative to each anchor, to (ymin, xmin, ymax, xmax).
static Value *decoded_boxes(const Detector *detector, Value *encodings, Value *anchors) {
  Builder *builder = detector->builder;
  Value *shift = pair_at(builder, encodings, 0), *growth = pair_at(builder, encodings, 2);
  shift = EXEC(builder, div, shift, scales(detector, "y_scale", "x_scale"));
  growth = EXEC(builder, div, growth, scales(detector, "h_scale", "w_scale"));
  Value *origin = pair_at(builder, anchors, 0), *size = pair_at(builder, anchors, 2);
  Value *center = EXEC(builder, add, EXEC(builder, mul, shift, size), origin);
  Value *half = EXEC(builder, mul, size, number(builder, size, 0.5));
  half = exec_cast(builder, EXEC(builder, mul, EXEC(builder, exp, growth), half), DT_F32);
  center = exec_cast(builder, center, DT_F32);
  Value *low = EXEC(builder, sub, center, half), *high = EXEC(builder, add, center, half);
  return EXEC(builder, concat, exec_int(builder, 1), low, high);
}

// For each column of `scores`, the anchors that survive: [columns, up to `limit`], padded with -1.
static Value *survivors(const Detector *detector, Value *scores, int limit) {
  Builder *builder = detector->builder;
  Value *boxes = EXEC(builder, reshape, detector->boxes, exec_ints(builder, INTS(1, -1, 1, 4)));
  scores = EXEC(builder, expand_dims, scores, exec_int(builder, 0));
  // A score that equals the threshold passes.
  float threshold = (float)custom_option(detector->options, "nms_score_threshold", 0);
  Value *operands[] = {
      boxes, scores, exec_int(builder, limit),
      number(builder, scores, custom_option(detector->options, "nms_iou_threshold", 0)),
      number(builder, scores, nextafterf(threshold, -INFINITY))};
  Values list = {operands, COUNT_OF(operands), 0};
  return exec_item(builder, build(builder, OP_EXEC_class_nms, list, NULL, NO_ATTRS), 0);
}

// The vector with -1 after it, up to that length.
static Value *padded_to(Builder *builder, Value *vector, Value *length) {
  Value *missing = EXEC(builder, sub, length, exec_dim(builder, vector, 0));
  Value *paddings = exec_join(builder, VALUES(exec_int(builder, 0), missing));
  return EXEC(builder, pad, vector, paddings, exec_int(builder, -1));
}

static Value *best_first(Builder *builder, Value *scores, Value *count) {
  return build(builder, OP_EXEC_arg_sort, VALUES(scores, count), NULL,
               ATTRS({"descending", attr_bool(builder->context, true)}));
}

static Value *is_used(Builder *builder, Value *anchors) {
  return EXEC(builder, less_equal, exec_int(builder, 0), anchors);
}

static Value *count_used(Builder *builder, Value *anchors) {
  Value *ones = exec_cast(builder, is_used(builder, anchors), DT_F32);
  return exec_reduce_keeping(builder, ones, INTS(0), "add");
}

// 0 in an unused row.
static Value *scores_at(const Detector *detector, Value *anchors, Value *classes) {
  Builder *builder = detector->builder;
  Value *starts = EXEC(builder, mul, anchors, exec_int(builder, detector->class_count));
  Value *cells = EXEC(builder, add, starts, classes);
  return exec_gather_or_zeros(builder, exec_flatten(builder, detector->scores), cells, 0);
}

static Detections detect_fast(const Detector *detector) {
  Builder *builder = detector->builder;
  Value *best = exec_reduce_keeping(builder, detector->scores, INTS(1), "max");
  Value *kept = exec_flatten(builder, survivors(detector, best, detector->max_detections));
  int64_t listed = min_int(detector->classes_per_detection, detector->class_count);
  Value *scores = exec_gather_or_zeros(builder, detector->scores, kept, 0);
  Value *classes = best_first(builder, scores, exec_int(builder, listed));
  Value *anchors =
      EXEC(builder, broadcast, exec_column(builder, kept), EXEC(builder, shape, classes));
  Value *paddings = exec_ints(builder, INTS(0, 0, 0, detector->classes_per_detection - listed));
  anchors = EXEC(builder, pad, anchors, paddings, exec_int(builder, -1));
  classes = EXEC(builder, pad, classes, paddings, exec_int(builder, 0));
  return (Detections){exec_flatten(builder, anchors), exec_flatten(builder, classes),
                      count_used(builder, kept)};
}

static Detections detect_in_each_class(const Detector *detector, int per_class) {
  Builder *builder = detector->builder;
  Value *kept =
      survivors(detector, detector->scores, (int)min_int(per_class, detector->max_detections));
  Value *classes =
      exec_column(builder, exec_iota(builder, exec_int(builder, detector->class_count)));
  Value *scores = scores_at(detector, kept, classes);
  scores =
      EXEC(builder, select, is_used(builder, kept), scores, number(builder, scores, -INFINITY));
  Value *count = exec_size(builder, kept);
  count = EXEC(builder, min, count, exec_int(builder, detector->max_detections));
  Value *order = best_first(builder, exec_flatten(builder, scores), count);
  Value *anchors = EXEC(builder, gather, exec_flatten(builder, kept), order, exec_int(builder, 0));
  return (Detections){anchors, EXEC(builder, div, order, exec_dim(builder, kept, 1)),
                      count_used(builder, anchors)};
}

// The matrix of a batch of one.
static Value *only_item(Builder *builder, Value *batch) {
  return build(builder, OP_EXEC_squeeze, VALUES(batch), NULL,
               ATTRS({"axes", attr_int_array(builder->context, INTS(0))}));
}

bool lower_detection(Builder *builder, Op *op, const FlexValue *options) {
  Detector detector = {builder, options, custom_int(options, "max_detections", 0),
                       custom_int(options, "num_classes", 0),
                       .classes_per_detection =
                           custom_int(options, "max_classes_per_detection", 0)};
  bool is_regular = custom_option(options, "use_regular_nms", 0);
  int per_class = custom_int(options, "detections_per_class", 100);
  double max_overlap = custom_option(options, "nms_iou_threshold", 0);
  if (detector.max_detections < 1 || detector.class_count < 1 ||
      detector.classes_per_detection < 1 || (is_regular && per_class < 1) ||
      !(max_overlap > 0 && max_overlap <= 1))
    return false;
  // A first column for the background is skipped.
  Value *scores = only_item(builder, op_operand(op, 1));
  Value *skipped =
      EXEC(builder, sub, exec_dim(builder, scores, 1), exec_int(builder, detector.class_count));
  exec_assert(builder, EXEC(builder, less_equal, skipped, exec_int(builder, 1)),
              "there are scores for more classes than num_classes and a background");
  detector.scores = columns(builder, scores, skipped, detector.class_count);
  detector.boxes =
      decoded_boxes(&detector, only_item(builder, op_operand(op, 0)), op_operand(op, 2));

  Detections found =
      is_regular ? detect_in_each_class(&detector, per_class) : detect_fast(&detector);
  int64_t rows = (int64_t)detector.max_detections * detector.classes_per_detection;
  Value *length = exec_int(builder, rows), *zero = exec_int(builder, 0);
  Value *anchors = EXEC(builder, expand_dims, padded_to(builder, found.anchors, length), zero);
  Value *classes = EXEC(builder, select, is_used(builder, anchors),
                        padded_to(builder, found.classes, length), zero);
  Value *boxes = exec_gather_or_zeros(builder, detector.boxes, anchors, 0);
  scores = scores_at(&detector, anchors, classes);
  return op_replace(op, VALUES(boxes, exec_cast(builder, classes, DT_F32), scores, found.count));
}
