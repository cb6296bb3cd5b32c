// RUN: trestle opt %s --canonicalize -o %t && FileCheck %s < %t
// RUN: trestle opt - -pass-pipeline 'builtin.module(func.func(canonicalize{top-down=false}))' < %s | FileCheck %s
// CHECK: return %arg0, %cst

// RUN: trestle opt %s -mlir-elide-elementsattrs-if-larger=2 | trestle opt | FileCheck %s --check-prefix=ELIDED
// ELIDED: dense_resource<__elided__> : tensor<3xi8>
// RUN: trestle opt %s -mlir-print-elementsattrs-with-hex-if-larger 2 | FileCheck %s --check-prefix=HEX
// HEX: dense<"0x0102FF">

// RUN: trestle opt %s -cse -canonicalize -mlir-print-ir-before=cse -mlir-print-ir-after-all \
// RUN:   -mlir-print-ir-after-change -mlir-timing -o %t 2>&1 | FileCheck %s --check-prefix=TRACE
// TRACE: IR Dump Before cse
// TRACE-NOT: IR Dump After cse
// TRACE: IR Dump After canonicalize
// TRACE: Parser
// TRACE: canonicalize

// RUN: not trestle opt %s -canonicalise 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: unknown flag or pass 'canonicalise'; did you mean 'canonicalize'?
// RUN: trestle opt --help | FileCheck %s --check-prefix=HELP
// HELP: --split-input-file
// HELP: --tfl-legalize-tf
func.func @f(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<3xi8>) {
  %0 = tensor.cast %x : tensor<2xf32> to tensor<2xf32>
  %1 = arith.constant dense<[1, 2, -1]> : tensor<3xi8>
  return %0, %1 : tensor<2xf32>, tensor<3xi8>
}
