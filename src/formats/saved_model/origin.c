#include "formats/saved_model/origin.h"

#include <libgen.h>

#include "base/file.h"

const char *const saved_model_parts[] = {"saved_model.pb",
                                         "saved_model.pbtxt",
                                         "saved_model.cpb",
                                         "fingerprint.pb",
                                         "keras_metadata.pb",
                                         "variables",
                                         "assets",
                                         "assets.extra",
                                         "debug",
                                         NULL};

static Str copied(const SavedModelOrigin *origin, Str text) {
  return (Str){str_copy(origin->arena, text), text.size};
}

void origin_set_files(SavedModelOrigin *origin, const char *graph_path, const char *folder) {
  origin->folder = real_path(origin->arena, folder);
  origin->graph_file = basename(str_copy(origin->arena, str(graph_path)));
}

static Str part_of_copy(Str part, Str whole, Str copy) {
  return part.size ? (Str){copy.data + (part.data - whole.data), part.size} : str("");
}

void origin_set_graph(SavedModelOrigin *origin, Str meta_graph, Str graph, Str op_list) {
  origin->meta_graph = copied(origin, meta_graph);
  origin->graph = part_of_copy(graph, meta_graph, origin->meta_graph);
  origin->op_list = part_of_copy(op_list, meta_graph, origin->meta_graph);
}

void origin_add_tensor(SavedModelOrigin *origin, SavedTensor tensor) {
  vec_push(origin->arena, &origin->tensors,
           (SavedTensor){copied(origin, tensor.resource), tensor.part, copied(origin, tensor.key),
                         copied(origin, tensor.slice)});
}
