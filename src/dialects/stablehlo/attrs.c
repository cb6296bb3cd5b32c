// The attributes of StableHLO:
//
//   #stablehlo<comparison_direction LT>                     an enum: its name is the one parameter
//   #stablehlo.gather<offset_dims = [1], index_vector_dim = 1>     a parameter for each field
//   #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>         the three lists of ConvAxes
//   #stablehlo.bounds<?, 4>                                 hints, which are kept as text
#include "dialects/stablehlo/attrs.h"

#include <ctype.h>

#include "dialects/mhlo/hooks.h"
#include "dialects/mhlo/ids.h"
#include "dialects/stablehlo/hooks.h"

typedef enum { FORM_ENUM, FORM_FIELDS, FORM_CONV, FORM_TEXT } Form;

typedef struct {
  const char *mnemonic;
  Form form;
  const char *names[7]; // The enum's values, or the fields.
} Kind;

// The one field that is a number and not a list.
#define VECTOR_AXIS "index_vector_dim"

static const Kind kinds[] = {
    {"comparison_direction", FORM_ENUM, {"EQ", "NE", "GE", "GT", "LE", "LT"}},
    {"comparison_type", FORM_ENUM, {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
    {"precision", FORM_ENUM, {"DEFAULT", "HIGH", "HIGHEST"}},
    {"fft_type", FORM_ENUM, {"FFT", "IFFT", "RFFT", "IRFFT"}},
    {"transpose", FORM_ENUM, {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
    {"rng_algorithm", FORM_ENUM, {"DEFAULT", "THREE_FRY", "PHILOX"}},
    {"rng_distribution", FORM_ENUM, {"UNIFORM", "NORMAL"}},
    {"dot",
     FORM_FIELDS,
     {"lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions",
      "rhs_contracting_dimensions"}},
    {"gather",
     FORM_FIELDS,
     {"offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims",
      "start_index_map", VECTOR_AXIS}},
    {"scatter",
     FORM_FIELDS,
     {"update_window_dims", "inserted_window_dims", "input_batching_dims",
      "scatter_indices_batching_dims", "scatter_dims_to_operand_dims", VECTOR_AXIS}},
    {"conv", FORM_CONV, {0}},
    {"dot_algorithm", FORM_TEXT, {0}},
    {"result_accuracy", FORM_TEXT, {0}},
    {"result_accuracy_mode", FORM_TEXT, {0}},
    {"output_operand_alias", FORM_TEXT, {0}},
    {"channel_handle", FORM_TEXT, {0}},
    {"type_extensions", FORM_TEXT, {0}},
    {"bounds", FORM_TEXT, {0}},
};

static const Kind *kind_named(Str mnemonic) {
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if (str_is(mnemonic, kinds[i].mnemonic)) return &kinds[i];
  return NULL;
}

// Empty for an attribute of another dialect.
static Str mnemonic_of(Attr attr) {
  Str name = attr_is(attr, ATTR_DIALECT) ? attr->text : str("");
  return str_consume(&name, "stablehlo.") || str_consume(&name, "mhlo.") ? name : str("");
}

static Attr make(Context *context, const Dialect *dialect, const char *mnemonic, Attrs params) {
  return attr_dialect(context, format(context->arena, "%s.%s", dialect->name, mnemonic), params);
}

bool hlo_attr_is(Attr attr, const char *mnemonic) { return str_is(mnemonic_of(attr), mnemonic); }

bool hlo_is_list(Attr attr, DType dtype) {
  return (attr_is(attr, ATTR_DENSE) || attr_is(attr, ATTR_DENSE_ARRAY)) && attr->type->rank <= 1 &&
         dense_dtype(attr) == dtype && dense_count(attr) <= MAX_LISTED_ELEMENTS;
}

bool hlo_is_precision_list(Attr attr) {
  if (!attr_is(attr, ATTR_ARRAY)) return false;
  FOR_EACH(item, attr->items) {
    if (!hlo_attr_is(item, "precision")) return false;
  }
  return true;
}

Attr hlo_list(Context *context, Ints values) {
  return attr_dense_int_array(context, DT_I64, values);
}

Attr hlo_enum(Context *context, const Dialect *dialect, const char *mnemonic, Str name) {
  return make(context, dialect, mnemonic, ATTR_LIST(attr_str(context, name)));
}

bool hlo_has(const Op *op, const char *attr, const char *name) {
  Attr value = op_attr(op, attr);
  return value && attr_is_string(value->items.items[0], name);
}

Attr hlo_dot_attr(Context *context, const Dialect *dialect, DotAxes axes) {
  return make(context, dialect, "dot",
              ATTR_LIST(attr_int_array(context, axes.batch[0]),
                        attr_int_array(context, axes.batch[1]),
                        attr_int_array(context, axes.contracting[0]),
                        attr_int_array(context, axes.contracting[1])));
}

Attr hlo_conv_attr(Context *context, const Dialect *dialect, ConvAxes axes) {
  return make(context, dialect, "conv",
              ATTR_LIST(attr_int_array(context, axes.input), attr_int_array(context, axes.kernel),
                        attr_int_array(context, axes.output)));
}

Attr hlo_index_attr(Context *context, OpId gather_or_scatter, IndexAxes axes) {
  return make(
      context, &stablehlo_dialect, gather_or_scatter == OP_STABLEHLO_scatter ? "scatter" : "gather",
      ATTR_LIST(attr_int_array(context, axes.window), attr_int_array(context, axes.collapsed),
                attr_int_array(context, axes.operand_batch),
                attr_int_array(context, axes.index_batch), attr_int_array(context, axes.index_map),
                attr_i64(context, axes.vector_axis)));
}

// Reading.

bool parse_delimited(Parser *parser, const char *open, const char *close,
                     bool (*parse_item)(Parser *parser, void *state), void *state) {
  if (!parse_token(parser, open)) return false;
  while (!parse_if(parser, close)) {
    if (!parse_item(parser, state)) return false;
    if (!parse_if(parser, ",")) return parse_token(parser, close);
  }
  return true;
}

static bool parse_name(Parser *parser, const Kind *kind, int *position) {
  Str name;
  if (!parse_keyword(parser, &name)) return false;
  for (*position = 0; kind->names[*position]; ++*position)
    if (str_is(name, kind->names[*position])) return true;
  return parser_error(parser, name.data, "%s has no '%.*s'", kind->mnemonic, STR_ARG(name));
}

typedef struct {
  const Kind *kind;
  Attrs values;
} Fields;

static bool parse_field(Parser *parser, void *state) {
  Fields *fields = state;
  Context *context = parser_context(parser);
  int position;
  int64_t number;
  Ints list = {0};
  if (!parse_name(parser, fields->kind, &position) || !parse_token(parser, "=")) return false;
  Attr *value = &fields->values.items[position];
  if (attr_is(*value, ATTR_INT))
    *value = parse_int(parser, &number) ? attr_i64(context, number) : NULL;
  else
    *value = parse_int_list(parser, &list) ? attr_int_array(context, list) : NULL;
  return *value != NULL;
}

static Attr parse_fields(Parser *parser, const Dialect *dialect, const Kind *kind) {
  Context *context = parser_context(parser);
  Fields fields = {kind, {0}};
  for (const char *const *name = kind->names; *name; name++)
    vec_push(parser_arena(parser), &fields.values,
             strcmp(*name, VECTOR_AXIS) ? attr_int_array(context, NO_INTS) : attr_i64(context, 0));
  if (!parse_delimited(parser, "<", ">", parse_field, &fields)) return NULL;
  return make(context, dialect, kind->mnemonic, fields.values);
}

// The labels of one list of a convolution's axes. A spatial axis has its number.
enum { FIRST_LETTER = -2, SECOND_LETTER = -1 };

typedef struct {
  const char *first, *second;
  Ints labels;
} Labels;

static bool parse_label(Parser *parser, void *state) {
  Labels *list = state;
  int64_t label = FIRST_LETTER;
  if (parse_if(parser, list->second))
    label = SECOND_LETTER;
  else if (!parse_if(parser, list->first) && !parse_int(parser, &label))
    return false;
  vec_push(parser_arena(parser), &list->labels, label);
  return true;
}

// The place of a label in the lists of ConvAxes.
static int64_t place_of(int64_t label, int rank, bool is_kernel) {
  if (label == SECOND_LETTER) return rank - 1;
  if (label == FIRST_LETTER) return is_kernel ? rank - 2 : 0;
  return label < 0 || label >= rank - 2 ? -1 : is_kernel ? label : label + 1;
}

static bool parse_axes_list(Parser *parser, bool is_kernel, Ints *axes) {
  const char *position = parser_position(parser);
  Labels list = {is_kernel ? "i" : "b", is_kernel ? "o" : "f", {0}};
  if (!parse_delimited(parser, "[", "]", parse_label, &list)) return false;
  Ints places = list.labels;
  if (places.count > MAX_RANK)
    return parser_error(parser, position, "a convolution has more axes than the limit of %d",
                        MAX_RANK);
  for (int i = 0; i < places.count; i++)
    places.items[i] = place_of(places.items[i], places.count, is_kernel);
  if (places.count < 2 || !is_permutation(places))
    return parser_error(parser, position, "expected '%s', '%s' and the numbers from 0, once each",
                        list.first, list.second);
  *axes = inverse_permutation(parser_arena(parser), places);
  return true;
}

Attr parse_conv_axes(Parser *parser, const Dialect *dialect) {
  ConvAxes axes;
  if (!parse_axes_list(parser, false, &axes.input) || !parse_token(parser, "x") ||
      !parse_axes_list(parser, true, &axes.kernel) || !parse_token(parser, "->") ||
      !parse_axes_list(parser, false, &axes.output))
    return NULL;
  return hlo_conv_attr(parser_context(parser), dialect, axes);
}

// With one space for each run of white space.
static Str on_one_line(Arena *arena, Str text) {
  Buffer line = {.arena = arena};
  text = str_trim(text);
  for (size_t i = 0; i < text.size; i++) {
    bool is_space = isspace((unsigned char)text.data[i]);
    if (!is_space || line.data[line.size - 1] != ' ')
      buffer_putc(&line, is_space ? ' ' : text.data[i]);
  }
  return buffer_str(&line);
}

Attr parse_hlo_attr_body(Parser *parser, const Dialect *dialect, Str mnemonic) {
  const Kind *kind = kind_named(mnemonic);
  Context *context = parser_context(parser);
  int position;
  Str text;
  if (!kind) return NULL;
  switch (kind->form) {
  case FORM_ENUM:
    if (!parse_name(parser, kind, &position)) return NULL;
    return hlo_enum(context, dialect, kind->mnemonic, str(kind->names[position]));
  case FORM_FIELDS: return parse_fields(parser, dialect, kind);
  case FORM_CONV: {
    Attr axes = parse_token(parser, "<") ? parse_conv_axes(parser, dialect) : NULL;
    return axes && parse_token(parser, ">") ? axes : NULL;
  }
  default:
    if (!parse_verbatim(parser, &text)) return NULL;
    return make(context, dialect, kind->mnemonic,
                ATTR_LIST(attr_str(context, on_one_line(parser_arena(parser), text))));
  }
}

Attr stablehlo_parse_attr(Parser *parser, Str mnemonic) {
  return parse_hlo_attr_body(parser, &stablehlo_dialect, mnemonic);
}

Attr mhlo_parse_attr(Parser *parser, Str mnemonic) {
  return parse_hlo_attr_body(parser, &mhlo_dialect, mnemonic);
}

Type hlo_token_type(Context *context) {
  return type_dialect(context, "stablehlo.token", NO_TYPES, NULL);
}

Type hlo_parse_type(Parser *parser, Str mnemonic) {
  return str_is(mnemonic, "token") ? hlo_token_type(parser_context(parser)) : NULL;
}

// Printing.

void hlo_print_type(Printer *printer, Type type UNUSED) { print_text(printer, "token"); }

static void print_axes_list(Printer *printer, Attrs axes, bool is_kernel) {
  print_text(printer, "[");
  for (int axis = 0; axis < axes.count; axis++) {
    int place = 0;
    while (axes.items[place]->integer != axis) place++;
    if (axis) print_text(printer, ", ");
    if (place == place_of(FIRST_LETTER, axes.count, is_kernel))
      print_text(printer, is_kernel ? "i" : "b");
    else if (place == axes.count - 1)
      print_text(printer, is_kernel ? "o" : "f");
    else
      print_int(printer, is_kernel ? place : place - 1);
  }
  print_text(printer, "]");
}

void print_conv_axes(Printer *printer, Attr attr) {
  print_axes_list(printer, attr->items.items[0]->items, false);
  print_text(printer, "x");
  print_axes_list(printer, attr->items.items[1]->items, true);
  print_text(printer, "->");
  print_axes_list(printer, attr->items.items[2]->items, false);
}

static void print_fields(Printer *printer, const Kind *kind, Attrs values) {
  const char *separator = "";
  for (int i = 0; i < values.count; i++) {
    if (!values.items[i]->integer && !values.items[i]->items.count) continue;
    print_format(printer, "%s%s = ", separator, kind->names[i]);
    print_attr_without_type(printer, values.items[i]);
    separator = ", ";
  }
}

void print_hlo_attr_body(Printer *printer, Attr attr) {
  const Kind *kind = kind_named(mnemonic_of(attr));
  if (kind->form != FORM_ENUM) print_text(printer, "<");
  if (kind->form == FORM_FIELDS)
    print_fields(printer, kind, attr->items);
  else if (kind->form == FORM_CONV)
    print_conv_axes(printer, attr);
  else
    print_str(printer, attr->items.items[0]->text);
  if (kind->form != FORM_ENUM) print_text(printer, ">");
}

void hlo_print_attr(Printer *printer, Attr attr) {
  print_str(printer, mnemonic_of(attr));
  if (kind_named(mnemonic_of(attr))->form == FORM_ENUM) print_text(printer, " ");
  print_hlo_attr_body(printer, attr);
}
