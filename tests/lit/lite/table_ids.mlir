// RUN: trestle opt %s -tfl-legalize-hashtables-tf | FileCheck %s

// Tables are one only if they have a name, and agree in it and in their container.
// CHECK:     table_id = [[WORDS:-?[0-9]+]] :
// CHECK-NEXT: table_id = [[WORDS]] :
// CHECK-NOT: table_id = [[WORDS]] :
// CHECK:     "tfl.hashtable_size"
// CHECK:     table_id = [[NAMELESS:-?[0-9]+]] :
// CHECK-NOT: table_id = [[NAMELESS]] :
!table = tensor<!tf_type.resource>
func.func @main() -> tensor<i64> {
  %a = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string, shared_name = "words"} : () -> !table
  %b = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string, shared_name = "words"} : () -> !table
  %c = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string, shared_name = "words", container = "other"} : () -> !table
  %size = "tf.LookupTableSizeV2"(%a) : (!table) -> tensor<i64>
  %d = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string} : () -> !table
  %e = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string} : () -> !table
  return %size : tensor<i64>
}
