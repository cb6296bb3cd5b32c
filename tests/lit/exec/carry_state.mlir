// RUN: trestle opt %s -exec-carry-state | FileCheck %s

// CHECK-LABEL: func.func @step(%arg0: tensor<1x2xf32>) -> tensor<1x2xf32>
// CHECK: %[[CACHE:.*]] = "exec.resource"() <{initial = dense<> : tensor<0x2xf32>, name = "carried:past"}>
// CHECK: %[[OLD:.*]] = "exec.read"(%[[CACHE]])
// CHECK: %[[NEW:.*]] = "exec.concat"(%{{.*}}, %[[OLD]], %arg0)
// CHECK-NEXT: "exec.assign"(%[[CACHE]], %[[NEW]])
// CHECK-NEXT: exec.neg
func.func @step(%past: tensor<?x2xf32> {exec.carried = "past"}, %x: tensor<1x2xf32>)
    -> (tensor<?x2xf32> {exec.carried = "past"}, tensor<1x2xf32>) {
  %axis = "exec.const"() {value = dense<0> : tensor<i64>} : () -> tensor<i64>
  %new = "exec.concat"(%axis, %past, %x) : (tensor<i64>, tensor<?x2xf32>, tensor<1x2xf32>) -> tensor<?x2xf32>
  %y = "exec.neg"(%x) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %new, %y : tensor<?x2xf32>, tensor<1x2xf32>
}
