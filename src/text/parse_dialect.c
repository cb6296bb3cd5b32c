// The types and attributes of dialects: `!d.mnemonic<...>` and `#d<mnemonic ...>`. Those of a
// dialect that is not registered keep their text as their one parameter.
#include "text/reader.h"

typedef struct {
  Str token; // With the sigil.
  Str dialect_name, mnemonic;
  const Dialect *dialect;
  const char *noun;
  bool is_alias, is_bracketed;
  // What to go back to after the hook.
  const char *custom_op;
  int error_count;
} Symbol;

static bool has_body(const Parser *parser, const Symbol *symbol) {
  return lex_byte(parser, symbol->token.data + symbol->token.size) == '<';
}

static bool read_symbol(Parser *parser, const char *noun, Symbol *symbol) {
  *symbol = (Symbol){.noun = noun};
  if (!lex_prefixed_name(parser, &symbol->token)) return false;
  Str name = str_slice(symbol->token, 1, symbol->token.size);
  const char *dot = memchr(name.data, '.', name.size);
  symbol->is_bracketed = !dot;
  symbol->is_alias = !dot && !has_body(parser, symbol);
  symbol->dialect_name = dot ? str_slice(name, 0, dot - name.data) : name;
  if (dot) symbol->mnemonic = str_slice(name, dot + 1 - name.data, name.size);
  if (!symbol->is_alias) symbol->dialect = dialect_named(parser->context, symbol->dialect_name);
  return true;
}

static const char *full_name(Parser *parser, const Symbol *symbol) {
  return intern(parser->context, str_slice(symbol->token, 1, symbol->token.size));
}

// The text after the sigil.
static Attr read_opaque(Parser *parser, const Symbol *symbol) {
  Str body;
  if (has_body(parser, symbol) && !parse_verbatim(parser, &body)) return NULL;
  const char *start = symbol->token.data + 1;
  // JAX puts the hints of its partitioner on the ops of any program. They mean nothing here.
  if (parser->context->allow_unregistered_dialects || str_starts_with(symbol->token, "#sdy."))
    return attr_str(parser->context, (Str){start, parser->previous_end - start});
  syntax_error(parser, symbol->token.data,
               "`%.*s` %s created with unregistered dialect. If this is intended, please use "
               "-allow-unregistered-dialect",
               STR_ARG(symbol->token), symbol->noun);
  return NULL;
}

static bool before_hook(Parser *parser, Symbol *symbol, bool has_hook) {
  if (!has_hook)
    return syntax_error(parser, symbol->token.data, "dialect '%s' provides no %s parsing hook",
                        symbol->dialect->name, symbol->noun);
  symbol->custom_op = parser->custom_op;
  symbol->error_count = parser->error_count;
  parser->custom_op = NULL;
  return !symbol->is_bracketed ||
         (parse_token(parser, "<") && parse_keyword(parser, &symbol->mnemonic));
}

static bool after_hook(Parser *parser, const Symbol *symbol, bool succeeded) {
  parser->custom_op = symbol->custom_op;
  if (succeeded) return !symbol->is_bracketed || parse_token(parser, ">");
  if (parser->error_count > symbol->error_count) return false;
  return syntax_error(parser, symbol->mnemonic.data, "unknown %s %s: %.*s", symbol->dialect->name,
                      symbol->noun, STR_ARG(symbol->mnemonic));
}

Type parser_dialect_type(Parser *parser) {
  Symbol symbol;
  if (!read_symbol(parser, "type", &symbol)) return NULL;
  if (symbol.is_alias) return parser_type_alias(parser, symbol.token);
  if (!symbol.dialect) {
    Attr text = read_opaque(parser, &symbol);
    return text ? type_dialect(parser->context, full_name(parser, &symbol), NO_TYPES, text) : NULL;
  }
  if (!before_hook(parser, &symbol, symbol.dialect->parse_type != NULL)) return NULL;
  Type type = symbol.dialect->parse_type(parser, symbol.mnemonic);
  return after_hook(parser, &symbol, type != NULL) ? type : NULL;
}

static Attr read_attr_body(Parser *parser, Symbol *symbol) {
  if (!symbol->dialect) {
    Attr text = read_opaque(parser, symbol);
    return text ? attr_dialect(parser->context, full_name(parser, symbol), ATTR_LIST(text)) : NULL;
  }
  if (!before_hook(parser, symbol, symbol->dialect->parse_attr != NULL)) return NULL;
  Attr attr = symbol->dialect->parse_attr(parser, symbol->mnemonic);
  return after_hook(parser, symbol, attr != NULL) ? attr : NULL;
}

Attr parser_dialect_attr(Parser *parser, Type type) {
  Symbol symbol;
  if (!read_symbol(parser, "attribute", &symbol)) return NULL;
  if (symbol.is_alias) return parser_attr_alias(parser, symbol.token);
  Attr attr = read_attr_body(parser, &symbol);
  if (!attr || (!type && lex_if(parser, ':') && !(type = parse_type(parser)))) return NULL;
  if (!type || type->kind == TYPE_NONE || attr->kind != ATTR_DIALECT) return attr;
  struct AttrStorage typed = *attr;
  typed.type = type;
  return attr_intern(parser->context, typed);
}
