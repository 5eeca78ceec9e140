"""Where tensors meet memory that the program names itself, and ops that stay on tensors.

A tensor is a value, so it must not see a later store to the buffer that it was made from, and a
buffer must not see a later update of the tensor that it was made from.

    inputs            arguments, `to_tensor` and loads: used as they lie, or else copied at once
    buffers           `to_tensor` and `to_buffer`
    buffer_changes    where the buffer of a `to_tensor` may change
    materialization   `materialize_in_destination`, whose write must happen
    destinations      which memory the destination of a materialization names
    global_tensors    loads and stores of globals
    unknown_ops       ops that stay on tensors
"""
