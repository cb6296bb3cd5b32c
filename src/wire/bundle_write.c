// Writes a checkpoint. bundle.c describes how strings are stored.
#include "base/output.h"
#include "wire/bundle.h"
#include "wire/crc32c.h"
#include "wire/saved_model.pb-c.h"
#include "wire/table.h"
#include "wire/tensor_proto.h"

// Readers can then use the numbers where they lie.
enum { TENSOR_ALIGNMENT = 64 };

struct BundleWriter {
  Arena *arena;
  const char *prefix;
  OutputFile *shard;
  ByteSink sink;
  TableEntries index;
};

BundleWriter *bundle_writer_open(Arena *arena, const char *prefix, Error *error) {
  OutputFile *shard = output_open(arena, format(arena, "%s.data-00000-of-00001", prefix), error);
  if (!shard) return NULL;
  BundleWriter *writer = NEW(arena, BundleWriter);
  *writer = (BundleWriter){arena, prefix, shard, .sink = {.stream = shard->stream}};
  Tf__BundleHeader *header = PROTO_NEW(arena, tf__bundle_header);
  header->num_shards = 1;
  header->version = PROTO_NEW(arena, tf__versions);
  header->version->producer = 1;
  vec_push(arena, &writer->index, (TableEntry){str(""), proto_pack(arena, &header->base)});
  return writer;
}

static void write_checked(BundleWriter *writer, Crc *crc, Str bytes) {
  crc_add(crc, bytes);
  sink_write(&writer->sink, bytes);
}

static void write_strings(BundleWriter *writer, Crc *crc, const Str *strings, int64_t count) {
  Buffer lengths = {.arena = writer->arena};
  for (int64_t i = 0; i < count; i++) {
    uint64_t size = strings[i].size;
    varint_append(&lengths, size);
    crc_add(crc, (Str){(const char *)&size, size > UINT32_MAX ? 8 : 4});
  }
  sink_write(&writer->sink, buffer_str(&lengths));
  uint32_t checksum = crc_masked(*crc);
  write_checked(writer, crc, (Str){(const char *)&checksum, sizeof checksum});
  for (int64_t i = 0; i < count; i++) write_checked(writer, crc, strings[i]);
}

void bundle_writer_add(BundleWriter *writer, Str key, const Tensor *tensor) {
  static const char zeros[TENSOR_ALIGNMENT];
  Arena *arena = writer->arena;
  sink_write(&writer->sink, (Str){zeros, -writer->sink.size % TENSOR_ALIGNMENT});
  Tf__BundleEntry *entry = PROTO_NEW(arena, tf__bundle_entry);
  entry->dtype = (Tf__DataType)tensor->dtype;
  entry->shape = dims_to_proto(arena, shape_dims(&tensor->shape));
  entry->offset = (int64_t)writer->sink.size;
  Crc crc = {0};
  if (tensor->dtype == DT_STRING)
    write_strings(writer, &crc, tensor->data, tensor_count(tensor));
  else
    write_checked(writer, &crc, (Str){tensor->data, tensor_size(tensor)});
  entry->size = (int64_t)writer->sink.size - entry->offset;
  entry->crc32c = crc_masked(crc);
  vec_push(arena, &writer->index, (TableEntry){key, proto_pack(arena, &entry->base)});
}

bool bundle_writer_commit(BundleWriter *writer, uint64_t *digest, Error *error) {
  Arena *arena = writer->arena;
  Str index = table_write(arena, writer->index);
  *digest = hash_bytes(index.data, index.size);
  return output_commit(writer->shard, error) &&
         file_write(arena, format(arena, "%s.index", writer->prefix), index, error);
}
