// Draws a module: a box for each op, within clusters for its function, region, device and layer.
#include <ctype.h>

#include "dialects/func/func.h"
#include "dialects/quant/types.h"
#include "dialects/tf/tf.h"
#include "driver/convert.h"
#include "driver/inspect.h"
#include "driver/job.h"
#include "driver/source.h"
#include "formats/signature.h"
#include "rewrite/pipeline.h"

typedef struct {
  const Value *value;
  int64_t box;
} Edge;

typedef struct {
  Arena *arena;
  Buffer out;
  Vec(Edge) edges; // Written last, as clusters draw the ops out of their order.
  PtrMap boxes;    // The number of the box that each value comes from.
  int64_t count;
} Drawing;

static void write_text(Buffer *out, Str text) {
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    if (byte == '"' || byte == '\\') buffer_putc(out, '\\');
    if (byte == '&')
      buffer_puts(out, "&amp;");
    else
      buffer_putc(out, byte < ' ' ? '?' : (char)byte);
  }
}

static void open_cluster(Drawing *drawing, Str label, const char *style) {
  buffer_printf(&drawing->out, "subgraph cluster_%lld { %s label=\"", (long long)drawing->count++,
                style);
  write_text(&drawing->out, label);
  buffer_puts(&drawing->out, "\";\n");
}

static void close_cluster(Drawing *drawing) { buffer_puts(&drawing->out, "}\n"); }

static const char *short_type(Arena *arena, Type type) {
  return format(arena, "%s%s", dtype_name(type_dtype(quantized_storage_type(type))),
                type_is_ranked(type) ? dims_text(type->dims).text : "");
}

static int64_t add_box(Drawing *drawing, const char *title, const char *detail, const char *style) {
  buffer_printf(&drawing->out, "n%lld [%s label=\"", (long long)drawing->count, style);
  write_text(&drawing->out, str(title));
  buffer_printf(&drawing->out, "%s\"];\n", detail);
  return drawing->count++;
}

static void add_edge(Drawing *drawing, Value *value, int64_t box) {
  vec_push(drawing->arena, &drawing->edges, (Edge){tf_skip_identities(value), box});
}

static void draw_block(Drawing *drawing, const Block *block);

// Weights are listed in the box of the op that uses them.
static void draw_op(Drawing *drawing, const Op *op) {
  Buffer detail = {.arena = drawing->arena};
  FOR_EACH(operand, op->operands) {
    if (value_constant(operand) && type_element_count(operand->type) > 8)
      buffer_printf(&detail, "\\n%s", short_type(drawing->arena, operand->type));
  }
  if (op->regions.count) open_cluster(drawing, str(""), "style=dashed; color=gray40;");
  int64_t box = add_box(drawing, op_name(op), buffer_str(&detail).data,
                        detail.size ? "fillcolor=\"#cfe2f3\"" : "");
  FOR_EACH(operand, op->operands) add_edge(drawing, operand, box);
  FOR_EACH(result, op->results) map_put_index(&drawing->boxes, result, box);
  for (int i = 0; i < op->regions.count; i++) {
    int declared = (int)min_int(i, op->info->region_count - 1);
    open_cluster(drawing, str(declared < 0 ? "" : op->info->regions[declared].name),
                 "style=solid; color=gray70;");
    FOR_BLOCKS(block, op_region(op, i)) {
      FOR_EACH(arg, block->args) map_put_index(&drawing->boxes, arg, box);
      draw_block(drawing, block);
    }
    close_cluster(drawing);
  }
  if (op->regions.count) close_cluster(drawing);
}

static Str device_of(const Op *op) { return op_string(op, "device"); }

// "model/dense" for "model/dense/MatMul", and for the parts of an op, as in
// "model/dense/Pad/sizes". A .tflite name may list several nodes, with semicolons.
static Str layer_of(const Op *op) {
  const char *name = loc_node_name(op->loc, ""), *end = memrchr(name, '/', strcspn(name, ";"));
  const char *outer = end ? memrchr(name, '/', (size_t)(end - name)) : NULL;
  if (outer && isupper((unsigned char)outer[1]) && islower((unsigned char)end[1])) end = outer;
  return (Str){name, end ? (size_t)(end - name) : 0};
}

typedef struct {
  Str key;
  Ops ops;
} Group;
typedef Vec(Group *) Groups;

static Groups group_by(Arena *arena, Ops ops, Str (*key_of)(const Op *)) {
  StrMap known = {{.arena = arena}};
  Groups groups = {0};
  FOR_EACH(op, ops) {
    Group *group = strmap_get(&known, key_of(op));
    if (!group) {
      group = arena_copy(arena, &(Group){.key = key_of(op)}, sizeof(Group));
      strmap_put(&known, group->key, group);
      vec_push(arena, &groups, group);
    }
    vec_push(arena, &group->ops, op);
  }
  return groups;
}

static void draw_layers(Drawing *drawing, Ops ops) {
  FOR_EACH(layer, group_by(drawing->arena, ops, layer_of)) {
    const char *slash = layer->key.size ? memrchr(layer->key.data, '/', layer->key.size) : NULL;
    Str label =
        str_slice(layer->key, slash ? (size_t)(slash + 1 - layer->key.data) : 0, layer->key.size);
    if (layer->key.size)
      open_cluster(drawing, label, "style=\"rounded,filled\"; color=\"#f1f1f1\";");
    FOR_EACH(op, layer->ops) draw_op(drawing, op);
    if (layer->key.size) close_cluster(drawing);
  }
}

static void draw_block(Drawing *drawing, const Block *block) {
  Ops ops = {0};
  FOR_OPS(op, block)
    if (is_computation(op) && op->id != OP_TF_Identity && op->id != OP_TF_IdentityN)
      vec_push(drawing->arena, &ops, op);
  FOR_EACH(device, group_by(drawing->arena, ops, device_of)) {
    if (device->key.size) open_cluster(drawing, device->key, "style=bold; color=\"#b45f06\";");
    draw_layers(drawing, device->ops);
    if (device->key.size) close_cluster(drawing);
  }
}

static void draw_function(Drawing *drawing, const Op *func, const Signature *signature) {
  const char *port_style = "shape=ellipse fillcolor=\"#d9ead3\"";
  open_cluster(drawing, signature ? str(signature->name) : symbol_name(func),
               "style=solid; color=gray40;");
  FOR_EACH(port, signature ? signature->inputs : (Ports){0}) {
    map_put_index(&drawing->boxes, block_arg(func_body(func), port.index),
                  add_box(drawing, port.name, "", port_style));
  }
  FOR_BLOCKS(block, op_region(func, 0)) draw_block(drawing, block);
  FOR_EACH(port, signature && func_return(func) ? signature->outputs : (Ports){0}) {
    add_edge(drawing, op_operand(func_return(func), port.index),
             add_box(drawing, port.name, "", port_style));
  }
  close_cluster(drawing);
}

trestle_status draw_model(Arena *arena, const char *path, const trestle_options *options,
                          Str *dot) {
  Op *module;
  trestle_status status = load_source(job_context(arena, path), path, options, &module);
  if (status != TRESTLE_OK) return status;
  if (!run_passes(module, "trestle-prepare")) return TRESTLE_FAILED;
  Drawing drawing = {arena, {.arena = arena}, {0}, {.arena = arena}, 0};
  buffer_puts(
      &drawing.out,
      "digraph model {\ngraph [fontname=Helvetica fontsize=10 labeljust=l ranksep=0.25];\n"
      "node [fontname=Helvetica fontsize=11 shape=box style=filled fillcolor=white height=0.3];\n"
      "edge [fontname=Helvetica fontsize=8 color=gray40 fontcolor=gray30];\n");
  FOR_EACH(signature, module_signatures(arena, module))
    draw_function(&drawing, signature.func, &signature);
  FOR_EACH(func, module_funcs(arena, module)) {
    if (!symbol_is_public(func) && func_body(func)) draw_function(&drawing, func, NULL);
  }
  FOR_EACH(edge, drawing.edges) {
    int64_t source = map_get_index(&drawing.boxes, edge.value);
    if (source >= 0)
      buffer_printf(&drawing.out, "n%lld -> n%lld [label=\" %s\"];\n", (long long)source,
                    (long long)edge.box, short_type(arena, edge.value->type));
  }
  close_cluster(&drawing);
  *dot = buffer_str(&drawing.out);
  return TRESTLE_OK;
}
