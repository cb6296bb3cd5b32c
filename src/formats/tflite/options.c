// An operator's options table, to and from the attributes of its op.
#include "formats/tflite/schema.h"

typedef struct {
  const char *dialect_attr; // The kind of attribute that holds the name; NULL for a string.
  const char *names[8];
} Choices;

static const Choices *choices_of(FieldKind kind) {
  static const Choices choices[] = {
      [FIELD_PADDING] = {NULL, {"SAME", "VALID"}},
      [FIELD_ACTIVATION] = {NULL, {"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"}},
      [FIELD_WEIGHTS_FORMAT] = {NULL, {"DEFAULT", "SHUFFLED4x16INT8"}},
      [FIELD_MIRROR_MODE] = {TFL_MIRROR_PAD_ATTR, {"REFLECT", "SYMMETRIC"}},
      [FIELD_LSTM_KERNEL] = {TFL_LSTM_KERNEL_ATTR, {"FULL", "BASIC"}},
      [FIELD_PROJECTION] = {NULL, {"UNKNOWN", "SPARSE", "DENSE"}},
      [FIELD_COMBINER] = {NULL, {"SUM", "MEAN", "SQRTN"}},
      [FIELD_GENERATOR] = {NULL, {"DEFAULT", "PHILOX", "THREEFRY"}},
      [FIELD_REDUCTION] = {NULL, {"UNSUPPORTED", "ADD", "MUL", "MINIMUM", "MAXIMUM", "ALL", "ANY"}},
  };
  return &choices[kind];
}

static DType choice_dtype(FieldKind kind) { return kind == FIELD_REDUCTION ? DT_U32 : DT_U8; }

static Attr read_choice(Context *context, FieldKind kind, int64_t number) {
  const Choices *choices = choices_of(kind);
  const char *name = number < COUNT_OF(choices->names) ? choices->names[number] : NULL;
  if (!name) return NULL;
  return choices->dialect_attr ? tfl_attr(context, choices->dialect_attr, str(name))
                               : attr_string(context, name);
}

static Attr read_floats(Arena *arena, Context *context, Ints bits) {
  Attrs items = {0};
  FOR_EACH(item, bits) {
    vec_push(arena, &items, attr_float_bits(type_of_dtype(context, DT_F32), (uint64_t)item));
  }
  return attr_array(context, items);
}

static Attr read_field(Arena *arena, Context *context, FlatTable options, int slot,
                       OptionField field) {
  switch (field.kind) {
  case FIELD_BOOL: return attr_bool(context, flat_int(options, slot, DT_U8, field.fallback));
  case FIELD_I32: return attr_i32(context, flat_int(options, slot, DT_I32, field.fallback));
  case FIELD_I64: return attr_i64(context, flat_int(options, slot, DT_I64, 0));
  case FIELD_F32: return attr_f32(context, flat_float(options, slot));
  case FIELD_INTS: return attr_int_array(context, flat_ints(arena, options, slot, DT_I32));
  case FIELD_FLOATS: return read_floats(arena, context, flat_ints(arena, options, slot, DT_U32));
  case FIELD_TEXT: return attr_str(context, flat_string(options, slot));
  case FIELD_TYPE: {
    DType dtype = dtype_of_tensor_type(flat_int(options, slot, DT_U8, 0));
    return dtype ? attr_type(type_of_dtype(context, dtype)) : NULL;
  }
  default:
    return read_choice(context, field.kind, flat_int(options, slot, choice_dtype(field.kind), 0));
  }
}

bool read_options(Arena *arena, Context *context, const Builtin *builtin, FlatTable options,
                  NamedAttrs *attrs, Error *error) {
  for (int slot = 0; builtin->fields && builtin->fields[slot].kind; slot++) {
    OptionField field = builtin->fields[slot];
    if (!field.attr) continue;
    Attr attr = read_field(arena, context, options, slot, field);
    if (!attr) return fail(error, "its option %s has a value that is unknown", field.attr);
    vec_push(arena, attrs, (NamedAttr){field.attr, attr});
  }
  return true;
}

static int choice_number(FieldKind kind, Attr attr) {
  const Choices *choices = choices_of(kind);
  Str name = choices->dialect_attr ? tfl_attr_text(attr) : attr->text;
  int number = 0;
  while (choices->names[number + 1] && !str_is(name, choices->names[number])) number++;
  return number;
}

static int stored_type(const Value *value) {
  return tensor_type_of_dtype(type_dtype(quantized_storage_type(value->type)));
}

static FlatField write_field(FlatBuilder *flat, const Op *op, int slot, OptionField field) {
  Attr attr = field.attr ? op_attr(op, field.attr) : NULL;
  FlatField written = {slot, DT_U8, field.fallback, field.fallback};
  if (field.attr && !attr) return written;
  Ints bits = {0};
  switch (field.kind) {
  case FIELD_UNUSED: break;
  case FIELD_FALSE: written.value = false; break;
  case FIELD_BOOL:
  case FIELD_I32:
  case FIELD_I64:
  case FIELD_F32: // A float attribute's integer is its bits.
    written.dtype = field.kind == FIELD_BOOL ? DT_U8 : field.kind == FIELD_I64 ? DT_I64 : DT_I32;
    written.value = attr->integer;
    break;
  case FIELD_INTS:
  case FIELD_FLOATS:
    FOR_EACH(item, attr->items) vec_push(flat->arena, &bits, item->integer);
    return FLAT_REF(slot, flat_add_ints(flat, DT_I32, bits));
  case FIELD_TEXT: return FLAT_REF(slot, flat_add_string(flat, attr->text));
  case FIELD_TYPE: written.value = tensor_type_of_dtype(attr->type->dtype); break;
  case FIELD_INPUT_TYPE: written.value = stored_type(op_operand(op, 0)); break;
  case FIELD_OUTPUT_TYPE: written.value = stored_type(vec_last(op->results)); break;
  case FIELD_BIAS_TYPE:
    if (is_quantized(op_named(op, "bias")->type) && is_quantized_as(result_type(op, 0), true, 16))
      written.value = stored_type(op_named(op, "bias"));
    break;
  default:
    written.dtype = choice_dtype(field.kind), written.value = choice_number(field.kind, attr);
  }
  return written;
}

FlatFields write_options(FlatBuilder *flat, const Builtin *builtin, const Op *op) {
  FlatFields fields = {0};
  for (int slot = 0; builtin->fields && builtin->fields[slot].kind; slot++)
    vec_push(flat->arena, &fields, write_field(flat, op, slot, builtin->fields[slot]));
  return fields;
}
