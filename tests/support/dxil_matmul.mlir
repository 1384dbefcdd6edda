// C = A·B, one thread for each element of C.
func.func @matmul(%a: memref<32x32xf32>, %b: memref<32x32xf32>, %c: memref<32x32xf32>, %thread: vector<3xi32>)
    attributes {passthrough = [["hlsl.numthreads", "8,8,1"]]} {
  %x = vector.extract %thread[0] : i32 from vector<3xi32>
  %y = vector.extract %thread[1] : i32 from vector<3xi32>
  %column = arith.index_cast %x : i32 to index
  %row = arith.index_cast %y : i32 to index
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %k = 0 to 32 iter_args(%so_far = %zero) -> f32 {
    %left = memref.load %a[%row, %k] : memref<32x32xf32>
    %right = memref.load %b[%k, %column] : memref<32x32xf32>
    %product = arith.mulf %left, %right : f32
    %next = arith.addf %so_far, %product : f32
    affine.yield %next : f32
  }
  memref.store %sum, %c[%row, %column] : memref<32x32xf32>
  return
}
