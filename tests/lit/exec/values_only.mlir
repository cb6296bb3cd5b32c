// Eigenvectors and singular vectors are computed only if something uses them.
// RUN: trestle opt %s -exec-lower | FileCheck %s
!m = tensor<3x3xf32>
!v = tensor<3xf32>

// CHECK-LABEL: @unused
// CHECK: exec.eigh{{.*}}values_only = true
// CHECK: exec.svd{{.*}}values_only = true
func.func @unused(%a: !m) -> (!v, !v) {
  %e:2 = "tf.SelfAdjointEigV2"(%a) {compute_v = true} : (!m) -> (!v, !m)
  %s:3 = "tf.Svd"(%a) {compute_uv = true, full_matrices = false} : (!m) -> (!v, !m, !m)
  return %e#0, %s#0 : !v, !v
}

// CHECK-LABEL: @used
// CHECK-NOT: values_only
func.func @used(%a: !m) -> (!m, !m) {
  %e:2 = "tf.SelfAdjointEigV2"(%a) {compute_v = true} : (!m) -> (!v, !m)
  %s:3 = "tf.Svd"(%a) {compute_uv = true, full_matrices = false} : (!m) -> (!v, !m, !m)
  return %e#1, %s#2 : !m, !m
}
