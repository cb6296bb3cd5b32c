// RUN: trestle opt %s -mlir-print-debuginfo | trestle opt -mlir-print-debuginfo -mlir-print-local-scope | FileCheck %s

#layer = loc("dense"("model.py":3:4))

// CHECK: func.func @f(%arg0: i1 loc("x"))
func.func @f(%x: i1 loc("x")) {
  // CHECK-NEXT: loc(callsite("dense"("model.py":3:4) at "main.py":1:2))
  "tf.Op"() : () -> () loc(#call)
  // CHECK-NEXT: loc(fused<"why">["a", "dense"("model.py":3:4)])
  "tf.Op"() : () -> () loc(fused<"why">["a", #layer])
  // CHECK-NEXT: return loc("{{.*}}locations.mlir":[[@LINE+1]]:3)
  return
}

#call = loc(callsite(#layer at "main.py":1:2))
