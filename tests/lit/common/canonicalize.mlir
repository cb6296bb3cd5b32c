// RUN: trestle opt %s -canonicalize | FileCheck %s
// RUN: not trestle opt %s -canonicalize=top-down=perhaps 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: not trestle opt %s -pass-pipeline='builtin.module(canonicalise)' 2>&1 | FileCheck %s --check-prefix=TYPO

// OPTION: option 'top-down' is true or false, not 'perhaps'
// TYPO: did you mean 'canonicalize'?

// Equal constants merge, and move to the front.
// CHECK-LABEL: func @constants
// CHECK-NEXT: %[[TWO:.*]] = "tf.Const"
// CHECK-NEXT: %[[A:.*]] = "tf.Exp"
// CHECK-NEXT: %[[B:.*]] = "tf.Atan2"(%[[A]], %[[TWO]])
// CHECK-NEXT: "tf.Atan2"(%[[B]], %[[TWO]])
func.func @constants(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "tf.Atan2"(%0, %two) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %again = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "tf.Atan2"(%1, %again) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %2 : tensor<f32>
}

// CHECK-LABEL: func @unreachable_block
// CHECK-NEXT: return
// CHECK-NEXT: }
func.func @unreachable_block() {
  return
^island:
  "tf.NoOp"() : () -> ()
  return
}
