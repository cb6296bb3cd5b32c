#include "formats/sniff.h"

#include <ctype.h>

#include "base/file.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/jax_export.h"

#define EXPORT_FROM_KERAS                                                                          \
  "give it to the Python module, or load it in Keras and call model.export(\"folder\")"
#define UNPACK "it is an archive; unpack it first"
#define FROM_PYTORCH "it is a PyTorch or pickle file, not a TensorFlow model"

// Each entry matches by the bytes at an offset, by the end of the name, or by both.
static const struct {
  size_t offset;
  const char *magic, *suffix, *remedy;
} mistakes[] = {
    {0, "version https://git-lfs", NULL, "it is a Git LFS pointer; fetch it with `git lfs pull`"},
    {0, "\x89HDF", NULL, "it is a Keras HDF5 file; " EXPORT_FROM_KERAS},
    {0, "PK\x03\x04", ".keras", "it is a Keras archive; " EXPORT_FROM_KERAS},
    {0, "PK\x03\x04", ".pt", FROM_PYTORCH},
    {0, "PK\x03\x04", ".pth", FROM_PYTORCH},
    {0, "PK\x03\x04", ".bin", FROM_PYTORCH},
    {0, "PK\x03\x04", ".npz", "it holds arrays, not a model; give it to -i"},
    {0, "\x93NUMPY", NULL, "it holds an array, not a model; give it to -i"},
    {0, "\x80\x02", NULL, FROM_PYTORCH},
    {0, "\x80\x04", NULL, FROM_PYTORCH},
    {0, "PK\x03\x04", NULL, UNPACK},
    {0, "\x1f\x8b", NULL, UNPACK},
    {0,
     "\xfd"
     "7zXZ",
     NULL, UNPACK},
    {0, "\x28\xb5\x2f\xfd", NULL, UNPACK},
    {257, "ustar", NULL, UNPACK},
    {0, "\xff\xfe", NULL, "it is UTF-16 text; save it as UTF-8"},
    {0, "\xfe\xff", NULL, "it is UTF-16 text; save it as UTF-8"},
    {0, "", ".onnx", "it is an ONNX model, not a TensorFlow one"},
    {0, "", ".safetensors", "it holds weights without a graph; export a SavedModel"},
    {0, "", ".index", "it is a checkpoint, which has no graph; export a SavedModel"},
};

static bool has_magic(Str content, size_t offset, const char *magic) {
  return content.size >= offset && str_starts_with(str_slice(content, offset, content.size), magic);
}

static bool is_text(Str content) {
  for (size_t i = 0; i < content.size && i < 512; i++) {
    unsigned char byte = (unsigned char)content.data[i];
    if (byte < ' ' && !isspace(byte) && byte != '\033') return false;
  }
  return true;
}

// Protobuf text starts with a comment, or with a plain name and then `{`, `<` or `:`.
static bool is_proto_text(Str text) {
  text = str_trim(without_bom(text));
  if (str_starts_with(text, "# ") || str_starts_with(text, "#\n") || str_starts_with(text, "#\r"))
    return true;
  size_t end = 0;
  while (end < text.size && (islower((unsigned char)text.data[end]) || text.data[end] == '_'))
    end++;
  Str rest = str_trim(str_slice(text, end, text.size));
  return end && !str_is(str_slice(text, 0, end), "module") && rest.size && *rest.data &&
         strchr("{<:", *rest.data);
}

bool sniff_file(const char *path, Str content, FileKind *kind, Error *error) {
  if (!content.size) return fail(error, "the file is empty");
  *kind = FILE_TFLITE;
  if (has_magic(content, 4, "TFL3")) return true;
  *kind = is_bytecode(content) ? FILE_BYTECODE : FILE_JAX_EXPORT;
  if (is_bytecode(content) || is_jax_export(content)) return true;
  for (int i = 0; i < COUNT_OF(mistakes); i++)
    if (has_magic(content, mistakes[i].offset, mistakes[i].magic) &&
        (!mistakes[i].suffix || str_ends_with(str(path), mistakes[i].suffix)))
      return fail(error, "%s", mistakes[i].remedy);
  if (str_ends_with(str(path), ".tflite"))
    return fail(error, "it lacks the mark of a .tflite file");
  bool is_pbtxt = str_ends_with(str(path), ".pbtxt") || is_proto_text(content);
  bool is_binary = !is_text(content) && !str_ends_with(str(path), ".mlir");
  *kind = is_binary ? FILE_PROTO : is_pbtxt ? FILE_PROTO_TEXT : FILE_MLIR;
  return true;
}

bool starts_with_node(Str content, FileKind kind) {
  // A line feed is the tag of a message in field 1.
  if (kind == FILE_PROTO) return str_starts_with(content, "\n");
  return str_starts_with(str_trim(without_bom(content)), "node");
}
