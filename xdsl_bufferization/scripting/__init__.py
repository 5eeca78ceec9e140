"""The transform dialect's interpreter, which runs passes."""

from xdsl.ir import Dialect

from xdsl_bufferization.compat.registration import DialectFactory
from xdsl_bufferization.dialects.registry import completed_dialects


def _interpreted_transform_dialect() -> Dialect:
    from xdsl_bufferization.scripting.transform_dialect import DIALECT

    return DIALECT


def scripted_dialects() -> dict[str, DialectFactory]:
    """Our dialects. Loading `transform` from here also teaches xDSL's interpreter its ops."""
    return completed_dialects() | {"transform": _interpreted_transform_dialect}
