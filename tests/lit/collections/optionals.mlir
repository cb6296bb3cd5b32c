// RUN: trestle opt %s -tf-decompose-optionals --verify-numerics 2>&1 | FileCheck %s

!f = tensor<2xf32>
!o = tensor<!tf_type.variant>

// CHECK-NOT: {{error|unverified}}
// CHECK-LABEL: @main
// CHECK: "tf.If"{{.*}} -> tensor<2xf32>
// CHECK-NEXT: "tf.OptionalFromValue"
// CHECK-NEXT: "tf.OptionalHasValue"
// CHECK-NOT: Optional
func.func @main(%x: !f) -> (!f, tensor<i1>) {
  %true = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %0 = "tf.If"(%true, %x) {then_branch = @some, else_branch = @none, is_stateless = true} : (tensor<i1>, !f) -> !o
  %1 = "tf.OptionalGetValue"(%0) : (!o) -> !f
  %2 = "tf.OptionalFromValue"(%x) : (!f) -> !o
  %3 = "tf.OptionalHasValue"(%2) : (!o) -> tensor<i1>
  return %1, %3 : !f, tensor<i1>
}

func.func private @some(%x: !f) -> !o {
  %0 = "tf.OptionalFromValue"(%x) : (!f) -> !o
  return %0 : !o
}

func.func private @none(%x: !f) -> !o {
  %0 = "tf.OptionalNone"() : () -> !o
  return %0 : !o
}
