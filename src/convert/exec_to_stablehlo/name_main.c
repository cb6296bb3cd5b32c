// Names the function of the default signature `main`, which is the one that compilers look for.
//
//   func.func @serve(...) attributes {tf_saved_model.exported_names = ["serving_default"]}
//     =>    func.func @main(...) attributes {tf_saved_model.exported_names = ["serving_default"]}
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/signature.h"
#include "rewrite/pass.h"

static bool run(PassRun *run) {
  Signatures signatures = module_signatures(run->scratch, run->op);
  const Signature *chosen = signature_find(run->scratch, signatures, str(""), &(Error){0});
  // Any other function's name is that of its signature, which must stay.
  if (chosen && is_exported(chosen->func) && !symbol_find(run->op, str("main")))
    op_set_attr(chosen->func, "sym_name", attr_string(run->context, "main"));
  return true;
}

const Pass name_main_pass = {
    .name = "stablehlo-name-main",
    .summary = "Name the function of the default signature main",
    .anchor = ON_MODULES,
    .run = run,
};
