// Marks every real value that has no mark with one default range, and biases to match. It shows how
// fast a model would be in integers before anyone has measured its ranges.
//
//   %y = "tfl.tanh"(%x)    =>    %r = "tfl.tanh"(%x)
//                                %q = "tfl.quantize"(%r)
//                                %y = "tfl.dequantize"(%q)
#include <stdlib.h>

#include "passes/quantize/quantize.h"

static Type marked_type(const Op *op, int index) {
  Value *stored = index < 0 ? NULL : stored_source(op_operand(op, index));
  return stored ? type_element(stored->type) : NULL;
}

static const Use *use_as_bias(const Value *value, BiasScale *scale) {
  FOR_USES(use, value)
    if (bias_scale_of(use->op, use_index(use), scale)) return use;
  return NULL;
}

static bool parse_bound(const PassRun *run, const char *name, double *bound) {
  const char *text = option_string(run, name);
  char *end;
  *bound = strtod(text, &end);
  return (*text && !*end) ||
         op_report(run->op, SEVERITY_ERROR, "%s must be a number, not '%s'", name, text);
}

static bool run_default_ranges(PassRun *run) {
  Op *func = run->op;
  Range range;
  if (!parse_bound(run, "default-min", &range.min) || !parse_bound(run, "default-max", &range.max))
    return false;
  Scheme scheme = {.is_signed = option_flag(run, "is-signed"), .bits = 8};
  Type element = activation_type(run->context, &scheme, PER_TENSOR, &range, 1);
  if (!element) return op_report(func, SEVERITY_ERROR, "the default range must be finite");
  if (!func_body(func)) return true;

  Values values = {0}, biases = {0};
  vec_extend(run->scratch, &values, func_body(func)->args);
  FOR_NESTED_OPS(op, func)
    if (is_quantizable(op) || op_has_trait(op, TRAIT_CONSTANT))
      vec_extend(run->scratch, &values, op->results);
  BiasScale scale;
  FOR_EACH(value, values) {
    if (!is_real(value) || sole_quantizer(value)) continue;
    if (use_as_bias(value, &scale))
      vec_push(run->scratch, &biases, value);
    else
      mark_value(value, element, false);
  }
  FOR_EACH(bias, biases) {
    const Op *layer = use_as_bias(bias, &scale)->op;
    Type first = marked_type(layer, scale.first), second = marked_type(layer, scale.second);
    Type type = first && (second || scale.second < 0)
                    ? type_for_bias(first, second, scale.factor, bias->type->rank, 32)
                    : NULL;
    if (type) mark_value(bias, type, false);
  }
  return true;
}

const Pass tfl_default_quant_pass = {
    .name = "tfl-default-quant",
    .summary = "Mark every real value that has no range with a default one",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"default-min", OPTION_STRING, "-1", "The range's lower end", NULL},
                            {"default-max", OPTION_STRING, "1", "The range's upper end", NULL},
                            {"is-signed", OPTION_FLAG, NULL, "Use signed integers", NULL}),
    .run = run_default_ranges,
};
