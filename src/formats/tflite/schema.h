// The facts of the .tflite format that its reader and its writer share.
#pragma once

#include "dialects/tfl/tfl.h"
#include "wire/flatbuffer.h"

#define TFLITE_IDENTIFIER "TFL3"
enum { TFLITE_VERSION = 3 };

// The slots of each table.
enum {
  MODEL_VERSION,
  MODEL_CODES,
  MODEL_SUBGRAPHS,
  MODEL_DESCRIPTION,
  MODEL_BUFFERS,
  MODEL_METADATA = 6,
  MODEL_SIGNATURES
};
enum { CODE_SMALL_BUILTIN, CODE_CUSTOM, CODE_VERSION, CODE_BUILTIN };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };
enum {
  TENSOR_SHAPE,
  TENSOR_TYPE,
  TENSOR_BUFFER,
  TENSOR_NAME,
  TENSOR_QUANTIZATION,
  TENSOR_IS_VARIABLE,
  TENSOR_SPARSITY,
  TENSOR_SHAPE_SIGNATURE,
  TENSOR_HAS_RANK,
  TENSOR_EXTERNAL_BUFFER = 10
};
enum {
  QUANTIZATION_SCALE = 2,
  QUANTIZATION_ZERO_POINT,
  QUANTIZATION_DETAILS_TYPE,
  QUANTIZATION_DETAILS,
  QUANTIZATION_AXIS
};
enum { DETAILS_BLOCKWISE = 2 };
enum { BLOCKWISE_SCALES, BLOCKWISE_ZERO_POINTS, BLOCKWISE_SIZE, BLOCKWISE_SHAPE };
enum {
  OPERATOR_CODE,
  OPERATOR_INPUTS,
  OPERATOR_OUTPUTS,
  OPERATOR_OPTIONS_TYPE,
  OPERATOR_OPTIONS,
  OPERATOR_CUSTOM_OPTIONS,
  OPERATOR_INTERMEDIATES = 8,
  OPERATOR_LARGE_OPTIONS_OFFSET,
  OPERATOR_LARGE_OPTIONS_SIZE,
  OPERATOR_SECOND_OPTIONS_TYPE
};
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
// A signature's input or output, and an entry of the metadata: a name, and a tensor or a buffer.
enum { ENTRY_NAME, ENTRY_INDEX };
enum { SPARSITY_ORDER, SPARSITY_BLOCK_MAP, SPARSITY_DIMENSIONS };
enum { LEVEL_IS_SPARSE, LEVEL_SIZE, LEVEL_SEGMENTS_TYPE, LEVEL_INDICES_TYPE = 4 };

// What a module keeps of a file besides its ops: a dictionary of the metadata's bytes, the zip
// archive of label files that follows the model, and the names of its input and output tensors.
#define TFLITE_METADATA "tfl.metadata"
#define TFLITE_ARCHIVE "tfl.appended_archive"
#define TFLITE_TENSOR_NAME "tfl.tensor_name"

// DT_INVALID for a number that is unknown, and -1 for a type that the format lacks.
DType dtype_of_tensor_type(int64_t number);
int tensor_type_of_dtype(DType dtype);

typedef enum {
  FIELD_END,
  FIELD_UNUSED,
  FIELD_BOOL,
  FIELD_I32,
  FIELD_I64,
  FIELD_F32,
  FIELD_INTS,
  FIELD_FLOATS,
  FIELD_TEXT,
  FIELD_TYPE,
  FIELD_PADDING,
  FIELD_ACTIVATION,
  FIELD_WEIGHTS_FORMAT,
  FIELD_MIRROR_MODE,
  FIELD_LSTM_KERNEL,
  FIELD_PROJECTION,
  FIELD_COMBINER,
  FIELD_GENERATOR,
  FIELD_REDUCTION,
  // These are no attributes, but follow from the op.
  FIELD_INPUT_TYPE,
  FIELD_OUTPUT_TYPE,
  FIELD_BIAS_TYPE,
  FIELD_FALSE,
} FieldKind;

// A field of an op's options, whose slot is its position, and the attribute that holds it.
typedef struct {
  const char *attr;
  FieldKind kind;
  int fallback;
} OptionField;

// The first union of options is full. This is added to the number of a member of the second.
enum { SECOND_OPTIONS = 256 };
// The slot of an operator that names the member. The options follow in the next.
static inline int options_type_slot(int options_type) {
  return options_type < SECOND_OPTIONS ? OPERATOR_OPTIONS_TYPE : OPERATOR_SECOND_OPTIONS_TYPE;
}

typedef struct {
  int code;
  OpId id;
  int options_type;          // Its member of the union of options, or 0.
  const OptionField *fields; // NULL for none.
} Builtin;

// NULL if there is none.
const Builtin *builtin_of_code(int64_t code);
const Builtin *builtin_of_op(OpId id);
// The schema's name for a builtin that has no `tfl` op.
const char *unread_builtin_name(Arena *arena, int64_t code);
// The lowest version of its builtin that serves the op.
int builtin_version(const Op *op);
// "2.13.0", padded with zeros as the metadata `min_runtime_version` is.
typedef struct {
  char text[16];
} Release;
// The first release that has that version of the builtin. Empty for an op that is no builtin.
Release builtin_release(OpId id, int version);

// Appends the attributes that an options table stands for.
bool read_options(Arena *arena, Context *context, const Builtin *builtin, FlatTable options,
                  NamedAttrs *attrs, Error *error);
FlatFields write_options(FlatBuilder *flat, const Builtin *builtin, const Op *op);
