// RUN: trestle opt %s -tfl-cleanup-optimization-barrier -tfl-optimize-broadcast-like -tfl-reduce-while -tfl-optimize-op-order --verify-numerics 2>&1 | FileCheck %s
// RUN: trestle opt %s -tfl-canonicalize-boundary-value -tfl-decompose-hybrid-quantization | FileCheck %s --check-prefix=INEXACT

!f = tensor<2x3xf32>
!i = tensor<i32>
!q = !quant.uniform<i8:f32, 0.5>

// CHECK-NOT: {{error|unverified}}
// CHECK-LABEL: @broadcasts
// CHECK: %[[EXP:.*]] = "tfl.exp"(%arg1)
// CHECK-NEXT: tfl.mul(%arg0, %[[EXP]])
// A condition of rank 1 picks rows, which tfl.select_v2 would not.
// CHECK-NEXT: "tfl.select"
// INEXACT: dense<-3.40282347E+38>
func.func @broadcasts(%x: !f, %row: tensor<3xf32>, %rows: tensor<2xi1>) -> !f {
  %shape = arith.constant dense<[2, 3]> : tensor<2xi32>
  %lowest = arith.constant dense<0xFF800000> : !f
  %0 = "tfl.broadcast_to"(%row, %shape) : (tensor<3xf32>, tensor<2xi32>) -> !f
  %1 = stablehlo.optimization_barrier %0 : !f
  %2 = "tfl.exp"(%1) : (!f) -> !f
  %3 = tfl.mul %x, %2 {fused_activation_function = "NONE"} : !f
  %4 = "tfl.select"(%rows, %3, %lowest) : (tensor<2xi1>, !f, !f) -> !f
  return %4 : !f
}

// The second variable feeds the first, and the third nothing.
// CHECK-LABEL: @loop
// CHECK: :2 = "tfl.while"
func.func @loop() -> !i {
  %one = arith.constant dense<1> : !i
  %0:3 = "tfl.while"(%one, %one, %one) ({
  ^bb0(%a: !i, %b: !i, %c: !i):
    %ten = arith.constant dense<10> : !i
    %1 = "tfl.less"(%a, %ten) : (!i, !i) -> tensor<i1>
    "tfl.yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !i, %b: !i, %c: !i):
    %1 = tfl.add %a, %b {fused_activation_function = "NONE"} : !i
    %2 = tfl.add %a, %c {fused_activation_function = "NONE"} : !i
    "tfl.yield"(%1, %b, %2) : (!i, !i, !i) -> ()
  }) : (!i, !i, !i) -> (!i, !i, !i)
  return %0#0 : !i
}

// CHECK-LABEL: @weights
// CHECK: "tfl.gather"
// CHECK-NEXT: "tfl.dequantize"
// INEXACT-LABEL: @weights
// INEXACT: "tfl.gather"
// INEXACT-NEXT: %[[W:.*]] = "tfl.dequantize"
// INEXACT-NEXT: "tfl.fully_connected"(%{{.*}}, %[[W]],
func.func @weights() -> tensor<1x2xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %index = arith.constant dense<1> : tensor<1xi32>
  %w = "tfl.pseudo_qconst"() {qtype = tensor<2x3x!q>, value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>} : () -> tensor<2x3x!q>
  %0 = "tfl.dequantize"(%w) : (tensor<2x3x!q>) -> !f
  %1 = "tfl.gather"(%0, %index) {axis = 0 : i32} : (!f, tensor<1xi32>) -> tensor<1x3xf32>
  %2 = "tfl.fully_connected"(%1, %w, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x3xf32>, tensor<2x3x!q>, none) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}
