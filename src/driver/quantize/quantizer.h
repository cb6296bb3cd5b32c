// Makes quantized variants of a model, which differ in the layers that they keep wider.
//
// What does not depend on that choice is done once (quantizer.c): equalizing channels, choosing
// ranges, and rounding weights. A variant then costs little more than writing its file (variant.c).
// The functions that return false have left a message (driver/job.h).
#pragma once

#include "driver/quantize/calibration.h"

// What is asked of a layer.
typedef enum {
  NARROW,           // As the mode has it.
  WIDE_INTEGERS,    // Activations of 16 bits, in a model of 8.
  DYNAMIC_RANGE,    // Float activations that the layer rounds by rows, as `dynamic` has it.
  WIDE_ACTIVATIONS, // Float activations, with weights of 8 bits still.
  ALL_FLOAT,
} Width;

// What has become of a layer.
typedef enum {
  AS_MODE,
  INT8_WEIGHTS,      // In a model of 4 bits.
  INT16_ACTIVATIONS, // In a model of 8 bits.
  HYBRID,       // In a model with integer activations: it takes floats, and rounds them itself.
  WEIGHTS_ONLY, // It computes in float, on weights that are stored quantized.
  UNQUANTIZED,
} Precision;

typedef struct {
  // The relative L2 errors of its rounded weights, and of the worst of its rounded tensors.
  double weights_error, activations_error;
  // Of a product or a table with constant weights; else `stored` is NULL.
  int weights_index;
  Attr stored;
  Type stored_type;
  bool is_float_table; // It gives floats even where activations are integers.
  Attr bias;           // Corrected for the rounding of the weights. May be NULL.
} LayerPlan;

typedef struct {
  const Calibration *calibration;
  Op *module; // In float still. Each variant is made of a copy.
  Ops layers;
  LayerPlan *plans; // For each layer.
  // For each layer, the one whose width it gets: the first with the same weights, which so stay
  // shared.
  int *leaders;
  const struct MatrixSet *int4; // Those of its matrices that are not wide get 4 bits. May be NULL.
  // For each activation, if those are quantized: the range to give it, and the one that was seen.
  Range *ranges, *seen_ranges;
  // TensorFlow Lite Micro has no hybrid kernels, and dequantizes by one scale only.
  bool is_for_microcontrollers;
} Quantizer;

// Takes over the module. No variant may have a layer narrower than `widths` do.
bool prepare_quantizer(Quantizer *quantizer, const Calibration *calibration, Op *module,
                       const Width *widths, const struct MatrixSet *int4);
// The number of elements of the layer's largest real constant.
int64_t weight_count(const Op *layer);
// Whether the layer has a form of that width, between NARROW and ALL_FLOAT.
bool has_width(const Quantizer *quantizer, int layer, Width width);
// The preferred width if the layer has it, else WIDE_ACTIVATIONS if it has that, else ALL_FLOAT.
Width middle_width(const Quantizer *quantizer, int layer, Width preferred);

// A width for each layer.
Width *all_float(const Quantizer *quantizer, Arena *arena);

// A copy of the quantizer's module, with the lists that go by position.
typedef struct {
  Arena *arena;
  Op *module;
  Ops layers;
  Values activations;
} ModelCopy;

// Layers that are not narrow get KEEP_FLOAT, and so do those that were not calibrated.
ModelCopy copy_model(const Quantizer *quantizer, Arena *arena, const Width *widths);
// Gives the values of the narrow layers their marks, with the quantizer's ranges.
bool mark_activations(const Quantizer *quantizer, const ModelCopy *copy);

typedef struct {
  Str content;
  Str with_float_ports; // The same, unless the options ask for integers there.
  int64_t op_count;
  Precision *precisions; // For each layer.
} Variant;

// A `jitter` other than 0 seeds a change to the scales of the weights. It is too small to matter in
// itself, but makes some activations round the other way, as another kernel would.
bool make_variant(const Quantizer *quantizer, Arena *arena, const Width *widths, int jitter,
                  Variant *variant);
