// Reads a digit with the demo's model:
//
//   cc classify.c $(pkg-config --cflags --libs trestle) -o classify && ./classify ../digits/model
#include <stdio.h>
#include <trestle/trestle.h>

static const char picture[] = " ###### "
                              "     ## "
                              "     #  "
                              "  ##### "
                              "    ##  "
                              "   ##   "
                              "   #    "
                              "  ##    ";

int main(int argc, char **argv) {
  float pixels[64];
  for (int i = 0; i < 64; i++) pixels[i] = picture[i] == '#' ? 1 : 0;
  trestle_tensor image = {"image", TRESTLE_FLOAT32, 4, (const int64_t[]){1, 8, 8, 1}, pixels};

  trestle_model *model = NULL;
  trestle_runner *runner = NULL;
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  int failed = trestle_model_load(argc > 1 ? argv[1] : "model", NULL, &model) ||
               trestle_model_find_signature(model, NULL, &signature) ||
               trestle_runner_create(model, &runner) ||
               trestle_run(runner, signature, &image, 1, &outputs);
  if (failed)
    fprintf(stderr, "%s\n", trestle_error());
  else
    printf("%s: %d\n", outputs[0].name, (int)*(const int64_t *)outputs[0].data);

  trestle_runner_free(runner);
  trestle_model_free(model);
  return failed;
}
