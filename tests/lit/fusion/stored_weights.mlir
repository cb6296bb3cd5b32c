// Weights stay stored only from 1,024 on. `sed` spells out the bytes of 2,048.
// RUN: sed 's/@A/@B@B@B@B@B@B@B@B/; s/@B/@C@C@C@C@C@C@C@C/g; s/@C/@D@D@D@D@D@D@D@D/g; s/@D/01020307/g' %s > %t
// RUN: trestle opt %t -exec-pipeline | FileCheck %s --implicit-check-not=round_rows
!blocks = tensor<4x512x!quant.uniform<i4:f32:{0:1, 1:256}, {{0.5, 0.25}, {1.0, 2.0}, {0.5, 0.5}, {4.0, 1.0}}>>
!bytes = tensor<4x512x!quant.uniform<i8:f32, 0.5>>
!x = tensor<3x512xf32>
!y = tensor<3x4xf32>

// CHECK-LABEL: @gated
// CHECK: %[[GATE:.*]] = "exec.hybrid_conv"(%arg0, {{.*}}activation = ["swish"], asymmetric = true, bits = 4{{.*}}tensor<4x256xui8>, tensor<4x2xf16>
// CHECK: "exec.hybrid_conv"(%arg0, {{.*}}, %[[GATE]]) <{asymmetric = false, bits = 8 : i64, gated = true{{.*}}tensor<4x512xi8>, tensor<4xf32>
// CHECK-NEXT: return
func.func @gated(%x: !x) -> !y {
  %none = "tfl.no_value"() {value} : () -> none
  %w = "tfl.pseudo_qconst"() {qtype = !blocks, value = dense<"0x@A"> : tensor<4x512xi4>} : () -> !blocks
  %u = "tfl.pseudo_qconst"() {qtype = !bytes, value = dense<"0x@A"> : tensor<4x512xi8>} : () -> !bytes
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "NONE", weights_format = "DEFAULT", keep_num_dims = false} : (!x, !blocks, none) -> !y
  %1 = "tfl.logistic"(%0) : (!y) -> !y
  %2 = "tfl.mul"(%0, %1) {fused_activation_function = "NONE"} : (!y, !y) -> !y
  %3 = "tfl.fully_connected"(%x, %u, %none) {fused_activation_function = "NONE", weights_format = "DEFAULT", keep_num_dims = false} : (!x, !bytes, none) -> !y
  %y = "tfl.mul"(%2, %3) {fused_activation_function = "NONE"} : (!y, !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @lookup
// CHECK-NOT: tensor<4x512xf32>
// CHECK: "exec.gather"{{.*}}(tensor<4x256xui8>, tensor<3xi32>, tensor<i64>)
// CHECK-NOT: tensor<4x512xf32>
func.func @lookup(%ids: tensor<3xi32>) -> !x {
  %w = "tfl.pseudo_qconst"() {qtype = !blocks, value = dense<"0x@A"> : tensor<4x512xi4>} : () -> !blocks
  %y = "tfl.embedding_lookup"(%ids, %w) : (tensor<3xi32>, !blocks) -> !x
  return %y : !x
}
