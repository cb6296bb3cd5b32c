// RUN: not trestle opt %s -split-input-file 2>&1 | FileCheck %s --check-prefix=PLAIN --strict-whitespace
// RUN: not trestle opt %s -split-input-file -verify-diagnostics 2>&1 | FileCheck %s --implicit-check-not=error:

// expected-error-re @below {{custom op '{{[a-z.]+}}' is unknown}}
tf.met

// -----

// PLAIN:      diagnostics.mlir:[[@LINE+4]]:11: error: use of undeclared SSA value name
// PLAIN-NEXT: {{^}}  "tf.Op"(%x)
// PLAIN-NEXT: {{^}}          ^
// CHECK: diagnostics.mlir:[[@LINE+1]]:11: error: unexpected error: use of undeclared
  "tf.Op"(%x) : (i1) -> ()

// -----

"tf.Op"() : () -> ()
// expected-remark @above {{unmet}}
// CHECK: diagnostics.mlir:[[@LINE-1]]:4: error: expected remark "unmet" was not produced
