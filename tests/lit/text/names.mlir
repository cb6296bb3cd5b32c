// RUN: trestle opt %s | FileCheck %s
// RUN: trestle opt %s -mlir-print-op-generic | trestle opt | FileCheck %s

// CHECK-LABEL: func.func @hints
// CHECK-NEXT: %cst = arith.constant
// CHECK-NEXT: %c-1_i32 = arith.constant -1 : i32
// CHECK-NEXT: %0:2 = "tf.Op"() ({
// CHECK-NEXT:   %cst_1 = arith.constant
// CHECK-NEXT: }, {
// CHECK-NEXT:   %cst_1 = arith.constant
// CHECK:      %cst_0 = arith.constant
// CHECK-NEXT: %y, %idx = "tf.Unique"(%0#1)
func.func @hints() {
  %a = arith.constant 1.0 : f32
  %b = arith.constant -1 : i32
  %c, %d = "tf.Op"() ({
    %e = arith.constant 2.0 : f32
  }, {
    %e = arith.constant 3.0 : f32
  }) : () -> (i1, tensor<2xf32>)
  %e = arith.constant 4.0 : f32
  %f:2 = "tf.Unique"(%d) : (tensor<2xf32>) -> (tensor<?xf32>, tensor<?xi32>)
  return
}

// CHECK-LABEL: func.func @blocks(%arg0: i1) -> i1 {
// CHECK-NEXT: cf.br ^bb2
// CHECK-NEXT: ^bb1(%0: i1): // pred: ^bb2
// CHECK-NEXT: return %1 : i1
// CHECK-NEXT: ^bb2: // 2 preds: ^bb0, ^bb2
// CHECK-NEXT: %1 = "tf.Op"
// CHECK-NEXT: cf.cond_br %1, ^bb1(%arg0 : i1), ^bb2
func.func @blocks(%x: i1) -> i1 {
  cf.br ^loop
^exit(%unused: i1):
  return %later : i1
^loop:
  %later = "tf.Op"() : () -> i1
  cf.cond_br %later, ^exit(%x : i1), ^loop
}
