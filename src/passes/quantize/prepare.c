// Marks each real value that is to be quantized with its type: from statistics, from the values of
// constants, and from the marks around it.
//
//   %0 = "quantfork.stats"(%x) {layerStats = ...}      %q = "tfl.quantize"(%x) {volatile}
//   %1 = "tfl.reshape"(%0, %shape)                =>   %0 = "tfl.dequantize"(%q)
//                                                      %r = "tfl.reshape"(%0, %shape)
//                                                      %p = "tfl.quantize"(%r) {volatile}
//                                                      %1 = "tfl.dequantize"(%p)
#include "passes/quantize/quantize.h"

// Without statistics, an input is taken to be an image.
static void mark_inputs(Op *func, const Scheme *scheme) {
  Type element = activation_type(func->context, scheme, PER_TENSOR, &(Range){0, 255}, 1);
  Values args = func_body(func)->args;
  for (int i = args.count; i-- > 0;)
    if (is_real(args.items[i]) && !sole_quantizer(args.items[i]))
      mark_value(args.items[i], element, false);
}

static bool is_only_dequantized(const Value *value) {
  FOR_USES(use, value)
    if (use->op->id != OP_TFL_dequantize) return false;
  return true;
}

static void make_marks_signed(Ops quantizers) {
  FOR_EACH(op, quantizers) {
    Value *stored = op_result(op, 0);
    if (!quantized_element(stored) || quantization_of(stored->type).is_signed ||
        !is_only_dequantized(stored))
      continue;
    value_set_type(stored, type_with_element(stored->type, with_signedness(stored->type, true)));
    op_set_attr(op, "qtype", attr_type(stored->type));
  }
}

// A value that is marked and also returned is returned marked, so that its op can be quantized.
static void return_marked_values(Op *terminator) {
  for (int i = 0; i < terminator->operands.count; i++) {
    FOR_USES(use, op_operand(terminator, i)) {
      if (use->op->id != OP_TFL_quantize || !is_real(op_operand(terminator, i))) continue;
      Use *next = op_result(use->op, 0)->uses;
      if (!next || next->op->id != OP_TFL_dequantize || next->op->block != terminator->block ||
          result_type(next->op, 0) != operand_type(terminator, i))
        continue;
      op_set_operand(terminator, i, op_result(next->op, 0));
      break;
    }
  }
}

static bool is_listed(Strs names, Str name) {
  FOR_EACH(listed, names)
    if (str_equal(listed, name)) return true;
  return false;
}

static bool run_prepare(PassRun *run) {
  Op *func = run->op;
  if (!func_body(func)) return true;
  bool is_calibrated = option_flag(run, "post-training-quantize");
  Strs with_inputs = option_list(run, "quantize-allowlist");
  Scheme scheme = {
      .is_signed = option_flag(run, "quantize-signed"),
      .bits = (int)option_int(run, "activation-number-of-bits"),
      .per_channel = !option_flag(run, "disable-per-channel"),
      .float_scales = option_flag(run, "legacy-float-scale"),
      .has_all_marks = strcmp(option_string(run, "qdq-conversion-mode"), "None") != 0,
      .exact = option_flag(run, "exact"),
  };
  if (scheme.bits != 8 && scheme.bits != 16)
    return op_report(func, SEVERITY_ERROR, "activations have 8 or 16 bits, not %d", scheme.bits);

  if (is_calibrated)
    drop_redundant_statistics(func, &scheme, run->scratch);
  else if (is_listed(with_inputs, symbol_name(func)) &&
           !option_flag(run, "disable-set-input-nodes-quantization-params"))
    mark_inputs(func, &scheme);
  Ops quantizers = ops_of_kind(run->scratch, func, OP_TFL_quantize);
  scheme.infers_ranges = is_calibrated || scheme.is_signed || with_inputs.count ||
                         quantizers.count ||
                         ops_of_kind(run->scratch, func, OP_TFL_dequantize).count;
  if (scheme.is_signed) make_marks_signed(quantizers);

  tidy_constants(func);
  if (is_calibrated) mark_recurrent_layers(func, &scheme, run->scratch);
  if (!mark_statistics(func, &scheme, run->scratch)) return false;
  tidy_constants(func);
  if (func_return(func)) return_marked_values(func_return(func));
  propagate_marks(func, &scheme, run->scratch);
  return true;
}

const Pass tfl_prepare_quantize_pass = {
    .name = "tfl-prepare-quantize",
    .summary = "Mark the values that are to be quantized with their types",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"quantize-signed", OPTION_FLAG, NULL, "Use signed integers", NULL},
        {"activation-number-of-bits", OPTION_INT, "8", "8 or 16", NULL},
        {"post-training-quantize", OPTION_FLAG, NULL, "The ranges come from calibration", NULL},
        {"disable-per-channel", OPTION_FLAG, NULL, "Give all weights a single scale", NULL},
        {"legacy-float-scale", OPTION_FLAG, NULL, "Compute scales in single precision", NULL},
        {"quantize-allowlist", OPTION_LIST, NULL, "Functions whose inputs range from 0 to 255",
         NULL},
        {"disable-set-input-nodes-quantization-params", OPTION_FLAG, NULL,
         "Assume no range for inputs", NULL},
        {"qdq-conversion-mode", OPTION_STRING, "None", "Unless None, results keep the marks given",
         "None|Static|Dynamic|Strict"},
        EXACT_OPTION),
    .run = run_prepare,
};
