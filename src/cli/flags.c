#include "cli/flags.h"

#include <getopt.h>
#include <stdio.h>

#include "driver/options.h"

// The flags that are the command line's own. The others are the library's options.
static const struct {
  char key;
  bool has_letter;
  const char *name, *placeholder, *summary;
} own_flags[] = {
    {'s', true, "signature", "NAME", "The signature to call (default: serving_default)"},
    {'i', true, "input", "FILE", "Inputs: IN.npz or NAME=X.npy (default: seeded random ones)"},
    {'o', true, "output", "FILE", "The file to write, or - for standard output"},
    {'T', false, "then", NULL, "Start another call on the same loaded model"},
    {'S', false, "save", "DIR", "After the calls, write the SavedModel with its new variables"},
    {'K', false, "checkpoint", "DIR", "After the calls, write the variables as a checkpoint"},
    {'R', false, "runs", "N", "How many calls to time (default: a second's worth)"},
    {'F', false, "profile", NULL, "Print the time and the speed of each op"},
    {'C', false, "trace", "FILE", "Write the ops of one call as a trace for Perfetto"},
    {'J', false, "json", NULL, "Print the result as JSON"},
    {'D', false, "dot", NULL, "Print a picture of the ops, for Graphviz"},
    {'P', false, "print-pipeline", NULL, "Print the passes that would run, and stop"},
    {'h', true, "help", NULL, "Show this help"},
    {'V', false, "version", NULL, "Show the version"},
};

enum { OPERAND = 1, FIRST_OPTION = 256 };

typedef struct {
  int key;
  const char *value;
} Word;
typedef Vec(Word) Words;

static int own_flag_named(const char *name) {
  for (int i = 0; i < COUNT_OF(own_flags); i++)
    if (!strcmp(own_flags[i].name, name)) return i;
  return -1;
}

static bool read_words(Arena *arena, int argc, char **argv, Words *words) {
  Vec(struct option) table = {0};
  for (int i = 0; i < COUNT_OF(own_flags); i++)
    vec_push(
        arena, &table,
        (struct option){own_flags[i].name, !!own_flags[i].placeholder, NULL, own_flags[i].key});
  for (int i = 0; option_specs[i].name; i++)
    if (own_flag_named(option_specs[i].name) < 0)
      vec_push(arena, &table,
               (struct option){option_specs[i].name, !!option_specs[i].placeholder, NULL,
                               FIRST_OPTION + i});
  vec_push(arena, &table, (struct option){0});
  // getopt names the program in its messages, and the leading dash keeps the words in their order.
  argv[0] = "trestle";
  for (int key; (key = getopt_long(argc, argv, "-s:i:o:h", table.items, NULL)) != -1;) {
    if (key == '?') return false;
    vec_push(arena, words, (Word){key, optarg ? optarg : ""});
  }
  while (optind < argc) vec_push(arena, words, (Word){OPERAND, argv[optind++]});
  return true;
}

static void print_flag(Arena *arena, const char *name, const char *placeholder,
                       const char *summary) {
  int own = own_flag_named(name);
  const char *letter =
      own >= 0 && own_flags[own].has_letter ? format(arena, "-%c,", own_flags[own].key) : "";
  printf("  %-3s %-26s %s\n", letter,
         format(arena, "--%s %s", name, placeholder ? placeholder : ""), summary);
}

static void print_command_help(Arena *arena, const Command *command) {
  printf("%s.\n\nUsage: trestle %s %s\n\nFlags:\n", command->summary, command->name,
         command->synopsis);
  for (int i = 0; i < COUNT_OF(own_flags); i++)
    if (strchr(command->flags, own_flags[i].key))
      print_flag(arena, own_flags[i].name, own_flags[i].placeholder, own_flags[i].summary);
  for (const OptionSpec *spec = option_specs; spec->name; spec++) {
    int own = own_flag_named(spec->name);
    if ((spec->uses & command->option_use) &&
        (own < 0 || !strchr(command->flags, own_flags[own].key)))
      print_flag(arena, spec->name, spec->choices ? spec->choices : spec->placeholder,
                 spec->summary);
  }
  printf("\nExamples:\n%s", command->examples);
}

static void print_help(FILE *stream, const Command *commands) {
  fputs("Trestle runs and converts TensorFlow models.\n\nUsage: trestle COMMAND ...\n\n", stream);
  for (; commands->name; commands++)
    fprintf(stream, "  %-9s %s\n", commands->name, commands->summary);
  fputs("\nA model is a SavedModel folder, a GraphDef, a .tflite file, MLIR text or a JAX export.\n"
        "`trestle COMMAND --help` shows a command's flags, with examples.\n",
        stream);
}

static int apply_own_flag(Request *request, Word word) {
  CallRequest *call = &vec_last(request->calls);
  switch (word.key) {
  case 's':
    if (call->signature)
      return exit_with(EXIT_BAD_CALL, "a call has one -s; --then starts another");
    call->signature = word.value;
    break;
  case 'i': vec_push(request->arena, &call->inputs, str(word.value)); break;
  case 'o':
    if (call->output) return exit_with(EXIT_BAD_CALL, "-o is given twice");
    call->output = word.value;
    break;
  case 'T': vec_push(request->arena, &request->calls, (CallRequest){0}); break;
  case 'R':
    if (!str_to_int(str(word.value), &request->runs) || request->runs < 1 ||
        request->runs > 1 << 28)
      return exit_with(EXIT_BAD_CALL, "--runs takes a positive integer, not '%s'", word.value);
    break;
  case 'S': request->save = word.value; break;
  case 'K': request->checkpoint = word.value; break;
  case 'C': request->trace = word.value; break;
  default:
    request->profile |= word.key == 'F';
    request->dot |= word.key == 'D';
    request->json |= word.key == 'J';
    request->print_pipeline |= word.key == 'P';
  }
  return 0;
}

static int apply_flag(const Command *command, Request *request, Word word) {
  if (word.key < FIRST_OPTION && strchr(command->flags, word.key))
    return apply_own_flag(request, word);
  const char *name = word.key < FIRST_OPTION ? NULL : option_specs[word.key - FIRST_OPTION].name;
  for (int i = 0; !name; i++)
    if (own_flags[i].key == word.key) name = own_flags[i].name;
  for (const OptionSpec *spec = option_specs; spec->name; spec++)
    if (!strcmp(spec->name, name) && (spec->uses & command->option_use))
      return exit_status(trestle_options_set(request->options, name, word.value));
  return exit_with(EXIT_BAD_CALL, "`trestle %s` has no flag --%s", command->name, name);
}

static const Command *command_named(const Command *commands, const char *name) {
  while (commands->name && strcmp(commands->name, name) != 0) commands++;
  return commands->name ? commands : NULL;
}

int read_command_line(int argc, char **argv, const Command *commands, Request *request,
                      const Command **result) {
  Words words = {0};
  if (!read_words(request->arena, argc, argv, &words)) return EXIT_BAD_CALL;
  const Command *command = NULL;
  bool wants_help = false;
  FOR_EACH(word, words) {
    if (word.key == 'V') return printf("trestle %s\n", trestle_version()) < 0;
    wants_help |= word.key == 'h';
    if (word.key != OPERAND) continue;
    if (command)
      vec_push(request->arena, &request->models, str(word.value));
    else if (!strcmp(word.value, "help"))
      wants_help = true;
    else if (!(command = command_named(commands, word.value)))
      return exit_with(EXIT_BAD_CALL, "there is no command '%s'; see `trestle --help`", word.value);
  }
  if (!command) print_help(wants_help ? stdout : stderr, commands);
  if (!command) return wants_help ? 0 : EXIT_BAD_CALL;
  if (!command->run)
    return exit_with(EXIT_BAD_CALL, "`%s` must come before its flags", command->name);
  if (wants_help) print_command_help(request->arena, command);
  if (wants_help) return 0;

  vec_push(request->arena, &request->calls, (CallRequest){0});
  FOR_EACH(word, words) {
    int status = word.key == OPERAND ? 0 : apply_flag(command, request, word);
    if (status) return status;
  }
  if (request->models.count != command->model_count)
    return exit_with(EXIT_BAD_CALL, "usage: trestle %s %s", command->name, command->synopsis);
  *result = command;
  return 0;
}
