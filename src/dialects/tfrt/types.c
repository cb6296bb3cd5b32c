// corert's names for the types and shapes in a kernel's attributes.
#include "dialects/corert/hooks.h"
#include "dialects/tf_type/attrs.h"
#include "dialects/tfrt/tfrt.h"
#include "text/parser.h"
#include "text/printer.h"

static const char *const tf_mnemonics[] = {"string", "resource", "variant", "qint8",
                                           "qint16", "qint32",   "quint8",  "quint16"};

static Type corert_type(Context *context, Str mnemonic) {
  char name[32] = "corert.";
  memcpy(name + strlen(name), mnemonic.data, mnemonic.size);
  return mlrt_type(context, intern(context, str(name)));
}

Type parse_corert_type(Parser *parser, Str mnemonic) {
  bool is_known = str_is(mnemonic, "tensorhandle") || str_is(mnemonic, "ophandler");
  for (int i = 0; i < COUNT_OF(tf_mnemonics); i++) is_known |= str_is(mnemonic, tf_mnemonics[i]);
  return is_known ? corert_type(parser_context(parser), mnemonic) : NULL;
}

Attr parse_corert_attr(Parser *parser, Str mnemonic) {
  if (!str_is(mnemonic, "shape") || !parse_token(parser, "<")) return NULL;
  Context *context = parser_context(parser);
  Ints dims = {0};
  bool is_unranked = parse_if(parser, "*");
  if ((!is_unranked && !parse_dims(parser, false, &dims)) || !parse_token(parser, ">")) return NULL;
  return attr_to_corert(parser_arena(parser), is_unranked ? tf_unranked_shape_attr(context)
                                                          : tf_shape_attr(context, dims));
}

void print_corert_attr(Printer *printer, Attr attr) {
  Ints dims;
  print_text(printer, "shape<");
  if (tf_shape_attr_dims(attr->items.items[0], &dims))
    print_dims(printer, dims);
  else
    print_text(printer, "*");
  print_text(printer, ">");
}

static Attr map_items(Arena *arena, Attr array, Attr (*convert)(Arena *, Attr)) {
  Attrs items = {0};
  FOR_EACH(item, array->items) vec_push(arena, &items, convert(arena, item));
  return attr_array(array->context, items);
}

Attr attr_to_corert(Arena *arena, Attr attr) {
  Context *context = attr->context;
  if (attr->kind == ATTR_ARRAY) return map_items(arena, attr, attr_to_corert);
  if (attr_is_dialect(attr, TF_SHAPE_ATTR))
    return attr_dialect(context, CORERT_SHAPE_ATTR, ATTR_LIST(attr));
  for (int i = 0; attr->kind == ATTR_TYPE && i < COUNT_OF(tf_mnemonics); i++)
    if (attr->type->dtype == type_of_tf_mnemonic(context, str(tf_mnemonics[i]))->dtype)
      return attr_type(corert_type(context, str(tf_mnemonics[i])));
  return attr;
}

Attr attr_from_corert(Arena *arena, Attr attr) {
  if (attr->kind == ATTR_ARRAY) return map_items(arena, attr, attr_from_corert);
  if (attr_is_dialect(attr, CORERT_SHAPE_ATTR)) return attr->items.items[0];
  Str name = str(attr->kind == ATTR_TYPE && attr->type->name ? attr->type->name : "");
  Type type = str_consume(&name, "corert.") ? type_of_tf_mnemonic(attr->context, name) : NULL;
  return type ? attr_type(type) : attr;
}
