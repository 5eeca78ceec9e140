// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ MLIR_ROUNDTRIP %}

func.func @indices() {
  %c = index.constant {a} 3
  %b = index.bool.constant {a} true
  %z = index.sizeof {a}
  %d = index.add %c, %c {a}
  %e = index.cmp ult(%c, %c) {a}
  %f = index.casts %c {a} : index to i32
  %h = index.castu %f : i32 to index
  %sub = index.sub %c, %z
  %mul = index.mul %c, %z
  %divs = index.divs %c, %z
  %divu = index.divu %c, %z
  %ceildivs = index.ceildivs %c, %z
  %ceildivu = index.ceildivu %c, %z
  %floordivs = index.floordivs %c, %z
  %rems = index.rems %c, %z
  %remu = index.remu %c, %z
  %maxs = index.maxs %c, %z
  %maxu = index.maxu %c, %z
  %mins = index.mins %c, %z
  %minu = index.minu %c, %z
  %shl = index.shl %c, %z
  %shrs = index.shrs %c, %z
  %shru = index.shru %c, %z
  %and = index.and %c, %z
  %or = index.or %c, %z
  %xor = index.xor %c, %z
  return
}

// CHECK: index.constant {a} 3
// CHECK: index.bool.constant {a} true
// CHECK: index.sizeof {a}
// CHECK: index.add %{{.*}}, %{{.*}} {a}
// CHECK: index.cmp ult(%{{.*}}, %{{.*}}) {a}
// CHECK: index.casts %{{.*}} {a} : index to i32
// CHECK: index.castu %{{.*}} : i32 to index
// CHECK: index.sub %{{.*}}, %{{.*}}
// CHECK: index.mul %{{.*}}, %{{.*}}
// CHECK: index.divs %{{.*}}, %{{.*}}
// CHECK: index.divu %{{.*}}, %{{.*}}
// CHECK: index.ceildivs %{{.*}}, %{{.*}}
// CHECK: index.ceildivu %{{.*}}, %{{.*}}
// CHECK: index.floordivs %{{.*}}, %{{.*}}
// CHECK: index.rems %{{.*}}, %{{.*}}
// CHECK: index.remu %{{.*}}, %{{.*}}
// CHECK: index.maxs %{{.*}}, %{{.*}}
// CHECK: index.maxu %{{.*}}, %{{.*}}
// CHECK: index.mins %{{.*}}, %{{.*}}
// CHECK: index.minu %{{.*}}, %{{.*}}
// CHECK: index.shl %{{.*}}, %{{.*}}
// CHECK: index.shrs %{{.*}}, %{{.*}}
// CHECK: index.shru %{{.*}}, %{{.*}}
// CHECK: index.and %{{.*}}, %{{.*}}
// CHECK: index.or %{{.*}}, %{{.*}}
// CHECK: index.xor %{{.*}}, %{{.*}}
