// The syntax of the tf_type dialect's types and attributes. attrs.h shows each form.
#include "dialects/tf_type/attrs.h"
#include "dialects/tf_type/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

static const char *mnemonic_of(const char *name) { return strchr(name, '.') + 1; }

static bool is_valid_subtype(Type type) {
  if (!type_is_tensor(type)) return false;
  Type element = type->element;
  return element->kind == TYPE_DIALECT ? element->dtype != DT_INVALID : element->kind != TYPE_INDEX;
}

Type tf_type_parse_type(Parser *parser, Str mnemonic) {
  if (str_is(mnemonic, "resource_handle")) mnemonic = str("resource");
  Type type = type_of_tf_mnemonic(parser_context(parser), mnemonic);
  bool has_subtypes = str_is(mnemonic, "resource") || str_is(mnemonic, "variant");
  if (!has_subtypes || !parse_if(parser, "<")) return type;
  const char *position = parser_position(parser);
  Types subtypes = {0};
  if (!parse_types(parser, &subtypes) || !parse_token(parser, ">")) return NULL;
  FOR_EACH(subtype, subtypes) {
    if (is_valid_subtype(subtype)) continue;
    parser_error(parser, position, "invalid subtype: '%s'", type_text(subtype));
    return NULL;
  }
  return type_with_members(type, subtypes);
}

void tf_type_print_type(Printer *printer, Type type) {
  print_text(printer, mnemonic_of(type->name));
  if (!type->members.count) return;
  print_text(printer, "<");
  print_types(printer, type->members);
  print_text(printer, ">");
}

// These read what stands between the angle brackets.

static Attr parse_shape(Parser *parser) {
  if (parse_if(parser, "*")) return tf_unranked_shape_attr(parser_context(parser));
  Ints dims = {0};
  return parse_dims(parser, false, &dims) ? tf_shape_attr(parser_context(parser), dims) : NULL;
}

static Attr func_error(Parser *parser, const char *position, const char *expected) {
  parser_error(parser, position, "expected %s while parsing tf.func attribute", expected);
  return NULL;
}

static Attr parse_func_ref(Parser *parser) {
  const char *position = parser_position(parser);
  Attr name = parse_attr(parser);
  if (attr_is(name, ATTR_STRING) && name->text.size)
    return func_error(parser, position, "empty string or symbol");
  if (!attr_is(name, ATTR_STRING) && !attr_is(name, ATTR_SYMBOL))
    return func_error(parser, position, "symbol");
  if (!parse_token(parser, ",")) return NULL;
  position = parser_position(parser);
  Attr dict = parse_attr(parser);
  if (!attr_is(dict, ATTR_DICT)) return func_error(parser, position, "Dictionary attribute");
  return tf_func_attr(parser_context(parser), name->text, dict);
}

static Attr parse_placeholder(Parser *parser) {
  Str name;
  return parse_string(parser, &name) ? tf_placeholder_attr(parser_context(parser), name) : NULL;
}

static bool parse_field(Parser *parser, const char *name, int64_t *value) {
  return parse_token(parser, name) && parse_token(parser, "=") && parse_int(parser, value);
}

static Attr parse_version(Parser *parser) {
  int64_t producer, min_consumer;
  Ints bad_consumers = {0};
  bool ok = parse_field(parser, "producer", &producer) && parse_token(parser, ",") &&
            parse_field(parser, "min_consumer", &min_consumer) &&
            (!parse_if(parser, ",") ||
             (parse_token(parser, "bad_consumers") && parse_token(parser, "=") &&
              parse_int_list(parser, &bad_consumers)));
  return ok ? tf_version_attr(parser_context(parser), producer, min_consumer, bad_consumers) : NULL;
}

static Attr parse_gpu_metadata(Parser *parser) {
  int64_t major, minor;
  bool ok = parse_field(parser, "cc_major", &major) && parse_token(parser, ",") &&
            parse_field(parser, "cc_minor", &minor);
  return ok ? tf_gpu_metadata_attr(parser_context(parser), major, minor) : NULL;
}

static Attr parse_enclosed(Parser *parser, Attr (*parse_body)(Parser *)) {
  Attr attr = parse_token(parser, "<") ? parse_body(parser) : NULL;
  return attr && parse_token(parser, ">") ? attr : NULL;
}

Attr tf_type_parse_attr(Parser *parser, Str mnemonic) {
  Context *context = parser_context(parser);
  Str text;
  if (str_is(mnemonic, "shape")) return parse_enclosed(parser, parse_shape);
  if (str_is(mnemonic, "func")) return parse_enclosed(parser, parse_func_ref);
  if (str_is(mnemonic, "placeholder")) return parse_enclosed(parser, parse_placeholder);
  if (str_is(mnemonic, "version")) return parse_enclosed(parser, parse_version);
  if (str_is(mnemonic, "gpu_device_metadata")) return parse_enclosed(parser, parse_gpu_metadata);
  if (str_is(mnemonic, "full_type") && parse_verbatim(parser, &text))
    return attr_dialect(context, TF_FULL_TYPE_ATTR, ATTR_LIST(attr_str(context, text)));
  if (str_is(mnemonic, "tensor_proto") && parse_token(parser, ":") &&
      parse_hex_string(parser, &text))
    return attr_dialect(context, TF_TENSOR_PROTO_ATTR, ATTR_LIST(attr_str(context, text)));
  return NULL;
}

static void print_version(Printer *printer, Attrs fields) {
  print_format(printer, "producer = %d, min_consumer = %d", (int)fields.items[0]->integer,
               (int)fields.items[1]->integer);
  if (!fields.items[2]->items.count) return;
  print_text(printer, ", bad_consumers = ");
  print_attr(printer, fields.items[2]);
}

static void print_enclosed_body(Printer *printer, Attr attr) {
  Ints dims;
  if (attr_is_dialect(attr, TF_SHAPE_ATTR)) {
    if (tf_shape_attr_dims(attr, &dims))
      print_dims(printer, dims);
    else
      print_text(printer, "*");
  } else if (attr_is_dialect(attr, TF_FUNC_ATTR)) {
    if (tf_func_attr_symbol(attr)->text.size)
      print_attr(printer, tf_func_attr_symbol(attr));
    else
      print_text(printer, "\"\"");
    print_text(printer, ", ");
    print_attr(printer, tf_func_attr_dict(attr));
  } else if (attr_is_dialect(attr, TF_PLACEHOLDER_ATTR)) {
    print_string(printer, tf_placeholder_attr_name(attr));
  } else if (attr_is_dialect(attr, TF_VERSION_ATTR)) {
    print_version(printer, attr->items);
  } else if (attr_is_dialect(attr, TF_GPU_METADATA_ATTR)) {
    print_format(printer, "cc_major = %d, cc_minor = %d", (int)tf_gpu_metadata_major(attr),
                 (int)tf_gpu_metadata_minor(attr));
  } else {
    print_str(printer, attr->items.items[0]->text);
  }
}

void tf_type_print_attr(Printer *printer, Attr attr) {
  print_text(printer, mnemonic_of(attr->text.data));
  if (attr_is_dialect(attr, TF_TENSOR_PROTO_ATTR)) {
    print_text(printer, " : ");
    print_hex_string(printer, tf_tensor_proto_attr_bytes(attr));
    return;
  }
  print_text(printer, "<");
  print_enclosed_body(printer, attr);
  print_text(printer, ">");
}
