// Makes an entry function take and give bytes where it quantizes an argument or dequantizes a
// result.
//
//   func @f(%x: tensor<f32>) {        =>    func @f(%q: tensor<!quant.uniform<i8:f32, 0.5>>) {
//     %q = "tfl.quantize"(%x)
#include "passes/quantize/quantize.h"

// The type in which `stored` crosses the boundary: as it is, or with the other signedness.
static Type outer_element(const Op *func, const Value *stored, Str name) {
  bool is_signed = name.data[0] == 'i';
  int bits = str_is(name, "int16") ? 16 : 8;
  if (quantization_of(stored->type).bits == bits) return with_signedness(stored->type, is_signed);
  op_report(func, SEVERITY_ERROR, "a value of type '%s' cannot be passed as %.*s",
            type_text(stored->type), STR_ARG(name));
  return NULL;
}

static bool quantize_arguments(Op *func, Str name) {
  FOR_EACH(arg, func_body(func)->args) {
    Op *quantizer = is_real(arg) ? sole_quantizer(arg) : NULL;
    if (!quantizer || !quantized_element(op_result(quantizer, 0))) continue;
    Type element = outer_element(func, op_result(quantizer, 0), name);
    if (!element) return false;
    value_set_type(arg, type_with_element(arg->type, element));
    if (arg->type == result_type(quantizer, 0)) op_replace_with(quantizer, arg);
  }
  return true;
}

static bool quantize_results(Op *func, Str name) {
  Op *terminator = func_return(func);
  for (int i = 0; i < terminator->operands.count; i++) {
    Value *real = op_operand(terminator, i), *stored = stored_source(real);
    if (!stored) continue;
    Type element = outer_element(func, stored, name);
    if (!element) return false;
    Builder builder = builder_before(real->op);
    op_set_operand(
        terminator, i,
        element == type_element(stored->type) ? stored : build_quantize(&builder, stored, element));
    if (!real->uses) op_erase(real->op);
  }
  return true;
}

static bool is_type_name(Str name) {
  return str_is(name, "float32") || str_is(name, "int8") || str_is(name, "uint8") ||
         str_is(name, "int16");
}

static bool run_quantize_signature(PassRun *run) {
  Op *func = run->op;
  Strs names = option_list(run, "test-io-types");
  if (names.count != 2 || !is_type_name(names.items[0]) || !is_type_name(names.items[1]))
    return op_report(func, SEVERITY_ERROR,
                     "test-io-types takes two of float32, int8, uint8 and int16");
  bool is_entry = str_is(symbol_name(func), "main") || op_has_attr(func, "tf.entry_function") ||
                  op_has_attr(func, "tf_saved_model.exported_names");
  if (!is_entry || !func_return(func)) return true;
  bool is_done = (str_is(names.items[0], "float32") || quantize_arguments(func, names.items[0])) &&
                 (str_is(names.items[1], "float32") || quantize_results(func, names.items[1]));
  func_update_type(func);
  return is_done;
}

const Pass tfl_modify_io_nodes_pass = {
    .name = "tfl-modify-io-nodes",
    .summary = "Make entry functions take and give quantized values",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"test-io-types", OPTION_LIST, "float32,float32",
                             "The type of the arguments, and that of the results", NULL}),
    .run = run_quantize_signature,
};
