#include "convert/exec_to_program/unsupported.h"

#include "ir/ir.h"

// Ops whose names start with one of these would take a model outside its own memory.
static const struct {
  const char *reason;
  const char *prefixes;
} refusals[] = {
    {"it reads or writes files",
     "ReadFile WriteFile MatchingFiles Save Restore MergeV2Checkpoints ImmutableConst LoadAndRemap "
     "GenerateVocabRemapping Reader WholeFileReader TextLine TFRecord FixedLengthRecord LMDB "
     "CSVDataset SqlDataset CacheDataset SnapshotDataset LoadDataset DatasetToTFRecord RecordInput "
     "CreateSummary FileSystem Debug"},
    {"it reaches the network", "Rpc DeleteRpc DataService RegisterDataset RemoteCall"},
    {"it calls Python", "PyFunc EagerPyFunc"},
#ifndef TRESTLE_TEXT
    {"this build has TRESTLE_TEXT off",
     "Regex StaticRegex StringLower StringUpper Unicode CaseFoldUTF8 NormalizeUTF8 Wordpiece "
     "FastBert FastWordpiece"},
#endif
#ifndef TRESTLE_IMAGES
    {"this build has TRESTLE_IMAGES off",
     "DecodeAndCrop DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng EncodeJpeg EncodePng "
     "DecodeWebP ExtractJpeg"},
#endif
};

static const char *refusal_reason(Arena *scratch, const Op *op) {
  if (op_in_dialect(op, "stablehlo") && op->id && op->results.count &&
      !op_has_attr(op, "call_target_name") && !type_is_static(result_type(op, 0)))
    return "it needs static shapes; fix them with --shape or --batch";
  Str name = str(op_name(op));
  if (!str_consume(&name, "tf.")) return NULL;
  for (int i = 0; i < COUNT_OF(refusals); i++) {
    FOR_EACH(prefix, str_split(scratch, str(refusals[i].prefixes), ' ')) {
      if (str_starts_with(name, str_copy(scratch, prefix))) return refusals[i].reason;
    }
  }
  return NULL;
}

static void put_place(Buffer *out, Loc loc) {
  Loc name = loc_find(loc, LOC_NAME), file = loc_find(loc, LOC_FILE);
  if (name)
    buffer_printf(out, " (node '%.180s')", name->name);
  else if (file)
    buffer_printf(out, " (line %d)", file->line);
}

static void list_kinds(Arena *scratch, Ops kinds, bool with_nodes, Buffer *out) {
  FOR_EACH(op, kinds) {
    buffer_printf(out, "%s%s", out->size ? ", " : "", op_name(op));
    if (op_has_attr(op, "call_target_name"))
      buffer_printf(out, " @%s", op_string(op, "call_target_name").data);
    if (op_has_attr(op, "custom_code"))
      buffer_printf(out, " '%.180s'", op_string(op, "custom_code").data);
    const char *reason = refusal_reason(scratch, op);
    if (reason)
      buffer_printf(out, " (refused: %s)", reason);
    else if (with_nodes)
      put_place(out, op->loc);
  }
}

Str explain_unsupported(Arena *scratch, Ops ops) {
  enum { MOST_WITH_NODES = 3 };
  Ops kinds = {0};
  PtrMap seen = {.arena = scratch};
  FOR_EACH(op, ops) {
    Attr code = op_attr(op, "custom_code");
    if (map_add(&seen, code ? (const void *)code : op->info)) vec_push(scratch, &kinds, op);
  }
  Buffer list = {.arena = scratch};
  list_kinds(scratch, kinds, kinds.count <= MOST_WITH_NODES, &list);
  return str(format(scratch, "unsupported %s: %s", kinds.count == 1 ? "op" : "ops",
                    buffer_str(&list).data));
}
