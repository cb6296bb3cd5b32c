// Replicas fill one table at once.
// RUN: trestle run %s | FileCheck %s

// CHECK: int64[] = 4000
!i = tensor<i64>
!keys = tensor<?xi64>
!table = tensor<!tf_type.resource>
func.func @main() -> !i {
  %table = "tf.MutableHashTableV2"() {key_dtype = i64, value_dtype = i64, shared_name = "t"} : () -> !table
  %first = "tf.Const"() {value = dense<0> : !i} : () -> !i
  %second = "tf.Const"() {value = dense<1> : !i} : () -> !i
  %step = "tf.Const"() {value = dense<2> : !i} : () -> !i
  %end = "tf.Const"() {value = dense<4000> : !i} : () -> !i
  tf_device.replicate([%first, %second] as %start: !i) {n = 2 : i32} {
    %keys = "tf.Range"(%start, %end, %step) : (!i, !i, !i) -> !keys
    "tf.LookupTableInsertV2"(%table, %keys, %keys) : (!table, !keys, !keys) -> ()
    tf_device.return
  }
  %size = "tf.LookupTableSizeV2"(%table) : (!table) -> !i
  return %size : !i
}
