"""The report names the arguments that are written, shows a caller's arena, and stays text."""

from every_pass import compiled, emitted
from ir_text import read

M = "memref<4xf32>"


def report(text: str) -> list[str]:
    return [" ".join(line.split()) for line in emitted(read(text), "buffer-report").split("\n")]


def test_written_arguments_are_named_also_through_views_choices_and_callees():
    lines = report(f"""
        func.func private @clear(%m: {M}, %x: f32) {{
          linalg.fill ins(%x : f32) outs(%m : {M})
          return
        }}
        func.func @f(%read: {M}, %x: f32, %viewed: {M}, %chosen: {M}, %passed: {M}, %c: i1) {{
          %view = memref.cast %viewed : {M} to memref<?xf32>
          memref.copy %read, %view : {M} to memref<?xf32>
          %new = memref.alloca() : {M}
          %either = arith.select %c, %chosen, %new : {M}
          %only_read = arith.select %c, %read, %new : {M}
          memref.copy %only_read, %either : {M} to {M}
          func.call @clear(%passed, %x) : ({M}, f32) -> ()
          return
        }}""")
    assert [line for line in lines if line.startswith("written")] == [
        "written: %m (argument 0)",
        "written: %viewed (argument 2), %chosen (argument 3), %passed (argument 4)",
    ]


def test_only_a_tensor_that_is_given_up_is_written():
    text = """
        func.func @f(%t: tensor<4xf32> {bufferization.writable = WRITABLE}, %x: f32, %i: index)
            -> f32 {
          %u = tensor.insert %x into %t[%i] : tensor<4xf32>
          %j = arith.addi %i, %i : index
          %y = tensor.extract %u[%j] : tensor<4xf32>
          return %y : f32
        }"""
    for writable in ("true", "false"):
        module = compiled(text.replace("WRITABLE", writable), "bufferize")
        assert ("written: %t" in emitted(module, "buffer-report")) == (writable == "true")


def test_an_arena_that_the_caller_gives_shows_its_parts():
    text = f"""
        func.func @f(%x: f32, %arena: memref<?xi8> {{
            bufferize.arena_alignment = 64 : i64, bufferize.arena_size = 128 : i64}}) {{
          %c0 = arith.constant 0 : index
          %c64 = arith.constant 64 : index
          %a = memref.view %arena[%c0][] : memref<?xi8> to {M}
          linalg.fill ins(%x : f32) outs(%a : {M})
          %b = memref.view %arena[%c64][] : memref<?xi8> to {M}
          memref.copy %a, %b : {M} to {M}
          return
        }}"""
    lines = report(text)
    assert "%arena 128 1..4 argument memref<?xi8>" in lines
    assert f"%b 16 4..4 offset 64 {M}" in lines
    assert "arena %arena: 128 bytes, at most 128 live at once" in lines
    assert not any(line.startswith("written") for line in lines)
    assert "%b @64" in emitted(read(text), "buffer-timeline")


def test_control_characters_in_names_types_and_locations_are_escaped():
    type_ = "memref<4xf32, #own.space<\x07>>"
    text = f"""
        func.func @"f\\0A\\1B[31m"(%in: {type_}) {{
          %m = memref.alloc() : {type_} loc("a\\00\\1B[2Jb\u202eé":1:1)
          "own.\\08"(%m) : ({type_}) -> ()
          memref.copy %in, %m : {type_} to {type_} loc("\\0D\\7F":2:1)
          return
        }}"""
    printed = emitted(read(text), "buffer-report")
    assert printed.replace("\n", "").isprintable()
    assert printed.startswith("@f\\n\\x1b[31m\n")
    assert "a\\x00\\x1b[2Jb\\u202eé:1:1" in printed
