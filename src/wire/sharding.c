#include "wire/sharding.h"

#include <ctype.h>

#include "wire/proto.h"

enum { MAX_SHARDED_CORES = 1 << 16 };

// -1 unless all are positive and the product is within the limit.
static int64_t bounded_product(Ints factors) {
  int64_t product = 1;
  FOR_EACH(factor, factors) {
    if (factor < 1 || factor > MAX_SHARDED_CORES / product) return -1;
    product *= factor;
  }
  return product;
}

// The numbers from 0, reshaped and transposed.
static bool expand_iota(Arena *arena, const Tf__OpSharding *proto, Ints *cores) {
  Ints dims = {proto->iota_reshape_dims, (int)proto->n_iota_reshape_dims, 0};
  int64_t count = bounded_product(dims);
  if (count < 0 || dims.count > 64 || proto->n_iota_transpose_perm != (size_t)dims.count)
    return false;
  Ints strides = ints_filled(arena, dims.count, 1);
  for (int i = dims.count - 1; i > 0; i--) strides.items[i - 1] = strides.items[i] * dims.items[i];
  *cores = ints_filled(arena, (int)count, 0);
  for (int64_t position = 0; position < count; position++) {
    int64_t rest = position;
    for (int i = dims.count - 1; i >= 0; i--) {
      int axis = proto->iota_transpose_perm[i];
      if (axis < 0 || axis >= dims.count) return false;
      cores->items[position] += rest % dims.items[axis] * strides.items[axis];
      rest /= dims.items[axis];
    }
  }
  return true;
}

bool sharding_from_proto(Arena *arena, Tf__OpSharding *proto, Sharding *sharding) {
  Ints cores = {proto->tile_assignment_devices, (int)proto->n_tile_assignment_devices, 0};
  *sharding = (Sharding){proto, proto->type, NO_INTS, 1, cores};
  if (proto->type == SHARDING_MAXIMAL) return cores.count == 1;
  if (proto->type != SHARDING_TILED) return true;
  if (proto->n_iota_reshape_dims && !expand_iota(arena, proto, &sharding->cores)) return false;
  Ints dims = {proto->tile_assignment_dimensions, (int)proto->n_tile_assignment_dimensions, 0};
  int rank = dims.count - (int)proto->n_last_tile_dims - !!proto->replicate_on_last_tile_dim;
  if (rank < 0 || bounded_product(dims) != sharding->cores.count) return false;
  sharding->tiles = SUBLIST(dims, 0, rank);
  sharding->copies = sharding->cores.count / bounded_product(sharding->tiles);
  return true;
}

// "1,2,3", and then `close`.
static bool read_list(Arena *arena, Str *text, const char *close, int64_t **items, size_t *count) {
  Ints list = {0};
  do {
    size_t length = 0;
    while (length < text->size && isdigit((unsigned char)text->data[length])) length++;
    int64_t number;
    if (!str_to_int(str_slice(*text, 0, length), &number) || number > INT32_MAX) return false;
    vec_push(arena, &list, number);
    *text = str_slice(*text, length, text->size);
  } while (str_consume(text, ","));
  *items = list.items;
  *count = (size_t)list.count;
  return str_consume(text, close);
}

static bool read_iota(Arena *arena, Str *text, Tf__OpSharding *proto) {
  if (!read_list(arena, text, "]", &proto->iota_reshape_dims, &proto->n_iota_reshape_dims))
    return false;
  int64_t *order = NULL;
  size_t count = proto->n_iota_reshape_dims;
  if (str_consume(text, "T(") && !read_list(arena, text, ")", &order, &count)) return false;
  proto->n_iota_transpose_perm = count;
  proto->iota_transpose_perm = NEW_ARRAY(arena, int32_t, count);
  for (int i = 0; i < (int)count; i++) proto->iota_transpose_perm[i] = order ? (int)order[i] : i;
  return true;
}

static bool read_cores(Arena *arena, Str *text, Tf__OpSharding *proto) {
  return read_list(arena, text, "", &proto->tile_assignment_devices,
                   &proto->n_tile_assignment_devices);
}

static bool read_text(Arena *arena, Str text, Tf__OpSharding *proto) {
  if (str_is(text, "{replicated}")) return true;
  proto->type = SHARDING_MANUAL;
  if (str_is(text, "{manual}")) return true;
  proto->type = SHARDING_MAXIMAL;
  if (str_consume(&text, "{maximal device="))
    return read_cores(arena, &text, proto) && str_is(text, "}");
  proto->type = SHARDING_TILED;
  if (!str_consume(&text, "{devices=[") ||
      !read_list(arena, &text, "]", &proto->tile_assignment_dimensions,
                 &proto->n_tile_assignment_dimensions) ||
      !(str_consume(&text, "<=[") ? read_iota : read_cores)(arena, &text, proto))
    return false;
  proto->replicate_on_last_tile_dim = str_consume(&text, " last_tile_dim_replicate") ||
                                      str_consume(&text, " last_tile_dims={replicated}");
  return str_is(text, "}");
}

bool sharding_parse(Arena *arena, Str text, Sharding *sharding) {
  Error error;
  bool is_text = str_starts_with(text, "{");
  Tf__OpSharding *proto = is_text ? PROTO_NEW(arena, tf__op_sharding)
                                  : proto_unpack(arena, &tf__op_sharding__descriptor, text, &error);
  return proto && (!is_text || read_text(arena, text, proto)) &&
         sharding_from_proto(arena, proto, sharding);
}

Str sharding_on_core(Arena *arena, int64_t core) {
  int64_t one = 1;
  Tf__OpSharding proto = TF__OP_SHARDING__INIT;
  proto.type = SHARDING_MAXIMAL;
  proto.n_tile_assignment_dimensions = proto.n_tile_assignment_devices = 1;
  proto.tile_assignment_dimensions = &one;
  proto.tile_assignment_devices = &core;
  return proto_pack(arena, &proto.base);
}

const char *sharding_type_name(const Sharding *sharding) {
  const ProtobufCEnumValue *value =
      protobuf_c_enum_descriptor_get_value(&tf__op_sharding__type__descriptor, (int)sharding->type);
  return value ? value->name : "UNKNOWN";
}

bool shardings_equivalent(const Sharding *a, const Sharding *b) {
  return a->type == b->type && ints_equal(a->tiles, b->tiles) && ints_equal(a->cores, b->cores);
}

bool sharding_uses_core(const Sharding *sharding, int64_t core) {
  if (sharding->type == SHARDING_REPLICATED || sharding->type == SHARDING_MANUAL) return true;
  return ints_contain(sharding->cores, core);
}

bool sharding_covers(const Sharding *sharding, int rank, int cores) {
  if (sharding->type != SHARDING_TILED) return sharding->type == SHARDING_REPLICATED;
  if (sharding->tiles.count != rank || sharding->cores.count != cores) return false;
  for (int core = 0; core < cores; core++)
    if (!sharding_uses_core(sharding, core)) return false;
  return true;
}

static void print_list(Buffer *text, Ints items) {
  for (int i = 0; i < items.count; i++)
    buffer_printf(text, "%s%lld", i ? "," : "", (long long)items.items[i]);
}

Str sharding_text(Arena *arena, const Sharding *sharding) {
  if (sharding->type == SHARDING_REPLICATED || !sharding->tiles.count) return str("{replicated}");
  Buffer text = {.arena = arena};
  buffer_puts(&text, "{devices=[");
  print_list(&text, sharding->tiles);
  if (sharding->copies > 1) buffer_printf(&text, ",%lld", (long long)sharding->copies);
  buffer_puts(&text, "]");
  print_list(&text, sharding->cores);
  buffer_puts(&text, sharding->copies > 1 ? " last_tile_dim_replicate}" : "}");
  return buffer_str(&text);
}
