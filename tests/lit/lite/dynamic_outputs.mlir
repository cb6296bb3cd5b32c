// RUN: trestle opt %s -tfl-copy-dynamic-outputs | FileCheck %s

// CHECK: %[[FOUND:.*]] = "tfl.where"
// CHECK: %[[NEGATED:.*]] = "tfl.neg"
// CHECK: %[[COPY:.*]] = "tfl.concatenation"(%[[FOUND]])
// CHECK-NEXT: return %[[COPY]], %[[NEGATED]]
func.func @main(%x: tensor<4xi1>) -> (tensor<?x1xi64>, tensor<?x1xi64>) {
  %0 = "tfl.where"(%x) : (tensor<4xi1>) -> tensor<?x1xi64>
  %1 = "tfl.neg"(%0) : (tensor<?x1xi64>) -> tensor<?x1xi64>
  return %0, %1 : tensor<?x1xi64>, tensor<?x1xi64>
}
