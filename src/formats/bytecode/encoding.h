// The layout of MLIR bytecode.
//
// After the magic number, the version and the producer's name come sections, each with an id and a
// length. Strings, op names, attributes and types are stored once, in tables, and referred to by
// index. An attribute or a type is either MLIR text, or a code and fields in its dialect's own
// encoding. Numbers are prefix varints: the trailing zeros of the first byte count those after it.
#pragma once

typedef enum {
  SECTION_STRINGS,
  SECTION_DIALECTS,
  SECTION_ENTRIES,
  SECTION_ENTRY_SIZES,
  SECTION_IR,
  SECTION_RESOURCES,
  SECTION_RESOURCE_SIZES,
  SECTION_DIALECT_VERSION,
  SECTION_PROPERTIES,
  SECTION_COUNT,
} SectionId;

// The version of the format that brought each feature.
enum {
  SINCE_DIALECT_VERSIONS = 1,
  SINCE_NESTED_SECTIONS = 2,
  SINCE_USE_LIST_ORDERS = 3,
  SINCE_OPTIONAL_ARG_LOCATIONS = 4,
  SINCE_PROPERTIES = 5,
  NEWEST_BYTECODE = 6,
};

// The parts that an op has.
enum {
  HAS_ATTRS = 0x01,
  HAS_RESULTS = 0x02,
  HAS_OPERANDS = 0x04,
  HAS_SUCCESSORS = 0x08,
  HAS_REGIONS = 0x10,
  HAS_USE_LIST_ORDERS = 0x20,
  HAS_PROPERTIES = 0x40,
};

enum {
  BUILTIN_ARRAY = 0,
  BUILTIN_DICTIONARY = 1,
  BUILTIN_STRING = 2,
  BUILTIN_FLAT_SYMBOL = 4,
  BUILTIN_TYPE = 6,
  BUILTIN_UNIT = 7,
  BUILTIN_INTEGER = 8,
  BUILTIN_FLOAT = 9,
  BUILTIN_CALL_SITE = 10,
  BUILTIN_FILE_LOCATION = 11,
  BUILTIN_FUSED = 12,
  BUILTIN_FUSED_WITH_METADATA = 13,
  BUILTIN_NAME_LOCATION = 14,
  BUILTIN_UNKNOWN_LOCATION = 15,
  BUILTIN_DENSE_ARRAY = 17,
  BUILTIN_DENSE_ELEMENTS = 18,
  BUILTIN_FILE_RANGE = 22,
};

enum {
  BUILTIN_INTEGER_TYPE = 0,
  BUILTIN_INDEX_TYPE = 1,
  BUILTIN_FUNCTION_TYPE = 2,
  BUILTIN_BF16_TYPE = 3,
  BUILTIN_F16_TYPE = 4,
  BUILTIN_F32_TYPE = 5,
  BUILTIN_F64_TYPE = 6,
  BUILTIN_COMPLEX_TYPE = 9,
  BUILTIN_NONE_TYPE = 12,
  BUILTIN_TENSOR_TYPE = 13,
  BUILTIN_ENCODED_TENSOR_TYPE = 14,
  BUILTIN_TUPLE_TYPE = 15,
  BUILTIN_UNRANKED_TYPE = 18,
};

// The codes of the enums are in vhlo.c.
enum {
  VHLO_ARRAY = 1,
  VHLO_BOOL = 2,
  VHLO_API_VERSION = 5,
  VHLO_DICTIONARY = 6,
  VHLO_FLOAT = 8,
  VHLO_INTEGER = 9,
  VHLO_OUTPUT_OPERAND_ALIAS = 10,
  VHLO_STRING = 14,
  VHLO_TENSOR = 15,
  VHLO_TYPE = 17,
  VHLO_BOUNDS = 18,
  VHLO_ACCURACY = 20,
};

// Those of the numbers are there too.
enum {
  VHLO_COMPLEX_TYPE = 1,
  VHLO_FUNCTION_TYPE = 8,
  VHLO_INDEX_TYPE = 9,
  VHLO_TENSOR_TYPE = 20,
  VHLO_ENCODED_TENSOR_TYPE = 21,
  VHLO_TOKEN_TYPE = 22,
  VHLO_TUPLE_TYPE = 23,
  VHLO_QUANTIZED_TYPE = 24,
  VHLO_UNRANKED_TYPE = 25,
  VHLO_PER_AXIS_TYPE = 30,
  VHLO_NONE_TYPE = 33,
  VHLO_TF32_TYPE = 34,
  VHLO_F8E8M0FNU_TYPE = 40,
};

#define STORED_DYNAMIC INT64_MIN
